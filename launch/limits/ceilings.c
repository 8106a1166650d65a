/* Puts a run under its ceilings, or refuses it, and says what the host measured. */
#include "launch/limits/ceilings.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/limits/admission.h"

/* RLIMIT_DATA counts what is mapped and not what is used: mostly threads' untouched stacks. */
#define DATA_LIMIT_SLACK GIB

/* Every boot leans on its CPU ceiling for a moment. Reaching it means doing so for this long. */
#define REACHED_PERIODS 20
#define REACHED_MS 2000
#define REACHED_PERCENT 90

/* With a policy for the system all users' runs count together; otherwise one user's do. */
static bool admit(struct arena *arena, const struct policy *policy, struct ceilings *ceilings,
                  struct error *err)
{
    const struct ceilings_request *request = &ceilings->request;
    const struct node_caps share = {
        .runs = 1,
        .millicpus = request->cpu_thousandths,
        .memory = ceilings->memory_ceiling,
        .io = request->io_bytes_per_second,
    };

    ceilings->ledger = path_parent(arena, POLICY_SYSTEM_PATH);
    ceilings->later_claim = -1;
    ceilings->is_admitted =
        (policy->has_system_policy ||
         home_folder(arena, HOME_CONFIG, "", &ceilings->ledger, err)) &&
        admission_claim(ceilings->ledger, &policy->node_caps, &share, request->image_copies,
                        COUNT_OF(request->image_copies), &ceilings->claim, err);
    return ceilings->is_admitted;
}

bool ceilings_admit_copy(const struct policy *policy, struct ceilings *ceilings, int copy,
                         struct error *err)
{
    return admission_claim(ceilings->ledger, &policy->node_caps, &(struct node_caps){0}, &copy, 1,
                           &ceilings->later_claim, err);
}

/* ERR says why no cgroup holds the ceiling NAME. */
static bool fall_back(struct arena *arena, const struct policy *policy, const char *name,
                      struct ceilings *ceilings, struct error *err)
{
    bool is_accepted = strings_contain(&policy->fallbacks, name);

    if (!is_accepted && !ceilings->request.emulate) {
        err->kind = ERROR_UNTRUSTED;
        return error_wrap(err, "this host can't enforce the %s limit", name) ||
               error_help(err,
                          "`hutch doctor` says how to get cgroups; or accept the weaker fallback "
                          "with \"%s\" among the policy's \"fallbacks\"",
                          name);
    }
    if (!is_accepted)
        message_warning("only a weaker fallback holds the %s limit: %s", name, err->message);
    *list_push(arena, &ceilings->fallbacks) = name;
    return true;
}

bool ceilings_impose(struct arena *arena, const struct run_folder *run, const struct policy *policy,
                     const struct ceilings_request *request, struct ceilings *ceilings,
                     struct error *err)
{
    struct cgroup *cgroup = &ceilings->cgroup;
    uint64_t ram = request->memory_bytes + request->scratch_bytes;

    ceilings->request = *request;
    ceilings->started = clock_milliseconds();
    ceilings->memory_ceiling =
        ram + CEILINGS_MONITOR_MEMORY(ram) + (request->emulate ? CEILINGS_TRANSLATION_MEMORY : 0);
    if (!admit(arena, policy, ceilings, err))
        return false;

    struct cgroup parent = cgroup_prepare_parent(arena);
    /* This one only measures, so a run can do without it. */
    if (!cgroup_make(arena, &parent, run, CONTROLLER_CPU_ACCOUNT, 0, cgroup, err))
        cgroup->folders[CONTROLLER_CPU_ACCOUNT] = NULL;
    if (!cgroup_make(arena, &parent, run, CONTROLLER_CPU, request->cpu_thousandths, cgroup, err) &&
        !fall_back(arena, policy, "cpus", ceilings, err))
        return false;
    if (cgroup_make(arena, &parent, run, CONTROLLER_MEMORY, ceilings->memory_ceiling, cgroup, err))
        return true;
    ceilings->data_limit = ceilings->memory_ceiling + DATA_LIMIT_SLACK;
    return fall_back(arena, policy, "memory", ceilings, err);
}

void ceilings_release(struct ceilings *ceilings)
{
    if (!ceilings->is_admitted)
        return;
    fd_close(&ceilings->claim);
    fd_close(&ceilings->later_claim);
}

void ceilings_put(struct json_writer *json, const char *key, const struct ceilings *ceilings)
{
    json_begin_object(json, key);
    json_put_number(json, "millicpus", ceilings->request.cpu_thousandths);
    json_put_number(json, "memory_bytes", ceilings->memory_ceiling);
    json_put_number(json, "cgroup_version", ceilings->cgroup.version);
    json_put_strings(json, "fallbacks", &ceilings->fallbacks);
    json_end_object(json);
}

struct usage ceilings_measure(const struct ceilings *ceilings)
{
    const struct cgroup *cgroup = &ceilings->cgroup;
    const struct ceilings_request *request = &ceilings->request;
    uint64_t elapsed = clock_milliseconds() - ceilings->started;
    struct rusage children = {0};
    struct usage usage = {
        .cpu_ms = cgroup_count(cgroup, COUNTER_CPU_MS),
        .throttled_ms = cgroup_count(cgroup, COUNTER_THROTTLED_MS),
        .memory_peak_bytes = cgroup_count(cgroup, COUNTER_MEMORY_PEAK),
        .killed_for_memory = cgroup_count(cgroup, COUNTER_MEMORY_KILLS) > 0,
    };

    /* Without cgroups, the kernel tells what a process used once it has ended. */
    getrusage(RUSAGE_CHILDREN, &children);
    if (!usage.cpu_ms)
        usage.cpu_ms = (uint64_t)((children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000 +
                                  (children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1000);
    if (!usage.memory_peak_bytes)
        usage.memory_peak_bytes = (uint64_t)children.ru_maxrss * KIB;

    /* A guest with as many vCPUs as it may use can be at its ceiling without being throttled. */
    uint64_t allowed_ms = elapsed * request->cpu_thousandths / 1000;
    usage.cpus_reached =
        cgroup_count(cgroup, COUNTER_THROTTLED_PERIODS) >= REACHED_PERIODS ||
        (elapsed >= REACHED_MS && usage.cpu_ms * 100 >= allowed_ms * REACHED_PERCENT);

    /* The host sees only pages: as many as the guest has, beside the emulator's usual share. */
    uint64_t full = request->memory_bytes + request->scratch_bytes +
                    (request->emulate ? CEILINGS_TRANSLATION_MEMORY / 2 : 0);
    usage.memory_reached = usage.killed_for_memory || usage.memory_peak_bytes >= full;
    return usage;
}
