/* Puts a run under its ceilings, or refuses it, and says what the host measured. */
#include "launch/confine/ceilings.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/confine/admission.h"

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
        const char *remedy = *err->help ? arena_text(arena, err->help)
                                        : "run as root, or alone in a cgroup that you own";

        err->kind = ERROR_UNTRUSTED;
        return error_wrap(err, "this host can't enforce the %s limit", name) ||
               error_help(err,
                          "%s; or accept the weaker fallback with \"%s\" among the policy's "
                          "\"fallbacks\"",
                          remedy, name);
    }
    if (!is_accepted)
        message_warning("only a weaker fallback holds the %s limit: %s", name, err->message);
    *list_push(arena, &ceilings->fallbacks) = name;
    return true;
}

bool ceilings_impose(struct arena *arena, const struct cgroup *parent,
                     const struct cgroup_owner *owner, const struct policy *policy,
                     const struct ceilings_request *request, struct ceilings *ceilings,
                     struct error *err)
{
    struct cgroup *cgroup = &ceilings->cgroup;

    ceilings->request = *request;
    ceilings->started = clock_milliseconds();
    ceilings->memory_ceiling = request->ram_bytes + request->allowance_bytes;
    if (!admit(arena, policy, ceilings, err))
        return false;

    /* This one only measures, so a run can do without it. */
    if (!cgroup_make(arena, parent, owner, CONTROLLER_CPU_ACCOUNT, 0, cgroup, err))
        cgroup->folders[CONTROLLER_CPU_ACCOUNT] = NULL;
    if (!cgroup_make(arena, parent, owner, CONTROLLER_CPU, request->cpu_thousandths, cgroup, err) &&
        !fall_back(arena, policy, "cpus", ceilings, err))
        return false;
    if (cgroup_make(arena, parent, owner, CONTROLLER_MEMORY, ceilings->memory_ceiling, cgroup, err))
        return true;
    ceilings->data_limit = ceilings->memory_ceiling + DATA_LIMIT_SLACK;
    return fall_back(arena, policy, "memory", ceilings, err);
}

struct cgroup ceilings_make_beside(struct arena *arena, const struct cgroup *parent,
                                   const struct cgroup_owner *owner, const char *role)
{
    const struct cgroup_owner own = {owner->folder,
                                     arena_printf(arena, "%s-%s", owner->name, role)};
    struct cgroup cgroup = {0};
    struct error ignored;

    return cgroup_make(arena, parent, &own, CONTROLLER_CPU, 0, &cgroup, &ignored)
               ? cgroup
               : (struct cgroup){0};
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

struct ceilings_usage ceilings_measure(const struct ceilings *ceilings)
{
    const struct cgroup *cgroup = &ceilings->cgroup;
    const struct ceilings_request *request = &ceilings->request;
    uint64_t elapsed = clock_milliseconds() - ceilings->started;
    struct rusage children = {0};
    struct ceilings_usage usage = {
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

    /* The host sees only pages: as many as the guest has, beside the monitor's usual share. */
    uint64_t full = request->ram_bytes + request->usual_bytes;
    usage.memory_reached = usage.killed_for_memory || usage.memory_peak_bytes >= full;
    return usage;
}
