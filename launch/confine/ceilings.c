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
    ceilings->is_admitted =
        (policy->has_system_policy ||
         home_folder(arena, HOME_CONFIG, "", &ceilings->ledger, err)) &&
        admission_claim(ceilings->ledger, &policy->node_caps, &share, request->image_copies,
                        COUNT_OF(request->image_copies), &ceilings->claim, err);
    return ceilings->is_admitted;
}

bool ceilings_admit_copy(const struct policy *policy, const struct ceilings *ceilings, int copy,
                         int *claim_out, struct error *err)
{
    return admission_claim(ceilings->ledger, &policy->node_caps, &(struct node_caps){0}, &copy, 1,
                           claim_out, err);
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
    ceilings->millicpus = request->cpu_thousandths;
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

static bool check_change(const struct ceilings *ceilings, enum limit limit, uint64_t wanted,
                         uint64_t most, struct error *err)
{
    const struct limit_field *field = &limit_fields[limit];

    if (wanted > most)
        return error_set(err, ERROR_UNTRUSTED, "%s can't rise to %s: the guest was started with %s",
                         field->name, quantity_text(field->unit, wanted).s,
                         quantity_text(field->unit, most).s) ||
               error_help(err, "start a new run with that limit");
    return wanted == 0 || wanted == most || !strings_contain(&ceilings->fallbacks, field->name) ||
           error_set(err, ERROR_FAILED, "%s can't be lowered: no cgroup holds that limit",
                     field->name);
}

bool ceilings_plan_change(const struct ceilings *ceilings, uint64_t millicpus, uint64_t ram_bytes,
                          struct ceilings_change *change_out, struct error *err)
{
    const struct ceilings_request *request = &ceilings->request;
    uint64_t held = cgroup_count(&ceilings->cgroup, COUNTER_MEMORY_PRIVATE) +
                    cgroup_count(&ceilings->cgroup, COUNTER_MEMORY_SHARED);

    if (!check_change(ceilings, LIMIT_CPUS, millicpus, request->cpu_thousandths, err) ||
        !check_change(ceilings, LIMIT_MEMORY, ram_bytes, request->ram_bytes, err))
        return false;
    *change_out = (struct ceilings_change){millicpus ? millicpus : ceilings->millicpus,
                                           ram_bytes ? ram_bytes + request->allowance_bytes
                                                     : ceilings->memory_ceiling};
    return change_out->memory_ceiling >= SMALLER(held, ceilings->memory_ceiling) ||
           error_set(err, ERROR_FAILED,
                     "memory can't be lowered to %s: the monitor holds %s, its allowance is %s, "
                     "and a guest gives none back",
                     units_size(ram_bytes).s, units_size(held).s,
                     units_size(request->allowance_bytes).s);
}

bool ceilings_apply_change(struct ceilings *ceilings, const struct ceilings_change *change,
                           struct error *err)
{
    if (change->millicpus != ceilings->millicpus &&
        !cgroup_limit(&ceilings->cgroup, CONTROLLER_CPU, change->millicpus, err))
        return false;
    ceilings->millicpus = change->millicpus;
    if (change->memory_ceiling != ceilings->memory_ceiling &&
        !cgroup_limit(&ceilings->cgroup, CONTROLLER_MEMORY, change->memory_ceiling, err))
        return false;
    ceilings->memory_ceiling = change->memory_ceiling;
    return true;
}

void ceilings_release(struct ceilings *ceilings)
{
    if (ceilings->is_admitted)
        fd_close(&ceilings->claim);
}

void ceilings_put(struct json_writer *json, const char *key, const struct ceilings *ceilings)
{
    json_begin_object(json, key);
    json_put_number(json, "millicpus", ceilings->millicpus);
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

    /* The host sees only pages. */
    usage.memory_reached = usage.killed_for_memory ||
                           usage.memory_peak_bytes + ceilings->mapped_bytes >= request->full_bytes;
    return usage;
}
