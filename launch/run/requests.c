/* What a run's owner asks of it. Taking away waits neither for a task nor for the record. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/run/run.h"
#include "launch/snapshot/keep.h"

static void answer_status(const struct run *run, struct control_call *call)
{
    AUTO_ARENA struct arena arena = {0};
    const struct cgroup *cgroup = &run->ceilings.cgroup;
    struct json_writer json = {.out = &(struct buffer){0}};

    control_begin(&json);
    json_put_text(&json, "id", run->folder.id);
    json_put_text(&json, "name", run->folder.name);
    json_put_number(&json, "pid", (uint64_t)getpid());
    json_put_text(&json, "image", run->permit.plan->name);
    json_put_digest(&json, "digest", &run->verified.image.digest);
    json_put_text(&json, "band", run->permit.band ? run->permit.band->name : NULL);
    if (run->permit.plan->has_executor)
        json_put_text(&json, "calls", path_join(&arena, run->folder.path, CALLS_SOCKET));
    json_put_text(&json, "parent", run->request->fork ? run->request->fork->note.run : NULL);
    json_put_number(&json, "forks", run->permit.forks);
    json_put_text(&json, "monitor", run->monitor.kind->name);
    json_put_text(&json, "accelerator", run->request->flags.emulate ? "emulation" : "kvm");
    json_put_number(&json, "age_ms", clock_milliseconds() - run->folder.started);
    json_put_number(&json, "cpu_ms", cgroup_count(cgroup, COUNTER_CPU_MS));
    json_put_number(&json, "memory_peak_bytes", cgroup_count(cgroup, COUNTER_MEMORY_PEAK));
    ceilings_put(&json, "ceilings", &run->ceilings);
    control_answer_with(call, &json);
}

static bool status(struct run *run, struct control_call *call, struct error *err)
{
    if (run->stage < STAGE_ADMITTED)
        return error_set(err, ERROR_FAILED, "the run is starting");
    answer_status(run, call);
    return true;
}

bool requests_stop(struct run *run, uint64_t milliseconds, struct error *err)
{
    const struct ending stopped = {ENDING_STOPPED, .status = RUN_STATUS_SIGNAL + SIGKILL};

    ties_order(run, milliseconds);
    if (run->stage < STAGE_RUNNING || milliseconds == 0) {
        run_cut_short(run, stopped);
    } else {
        run_wake(run);
        calls_cut(run, &stopped);
        worker_instruct(run, (struct worker_instruction){WORKER_SIGNAL, .number = SIGTERM});
        run->deadlines.stop = SMALLER(run->deadlines.stop, clock_milliseconds() + milliseconds);
        run_set_alarm(run);
    }
    json_put_number(audit_begin(&run->audit, "stop"), "grace_ms", milliseconds);
    return audit_commit(&run->audit, err);
}

/* If the record can't be written, the run's ending will say so. */
static bool stop(struct run *run, struct control_call *call, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t grace = 0;
    struct error unrecorded;

    if (!text_to_number(call->argument, &grace) || grace > UNITS_MAX)
        return error_set(err, ERROR_USAGE, "stop needs a number of milliseconds");

    const char *warning = requests_stop(run, grace, &unrecorded) ? NULL : unrecorded.message;
    control_answer(call, grace == 0 ? grace_describe_loss(&arena, run) : NULL, warning);
    return true;
}

static bool list_denials(struct run *run, struct control_call *call, struct error *err)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct json_writer json = {.out = &(struct buffer){0}};
    uint64_t since = 0;

    if (!text_to_number(call->argument, &since))
        return error_set(err, ERROR_USAGE, "denials needs the count of those that are known");
    denials_list(&run->gate.denials, since, &lines);
    control_begin(&json);
    json_put_text(&json, "value", buffer_text(&lines));
    json_put_number(&json, "count", run->gate.denials.count);
    control_answer_with(call, &json);
    return true;
}

static void enforce_permit(struct run *run)
{
    worker_instruct(
        run, (struct worker_instruction){WORKER_PERMIT, .number = permit_active(&run->permit)});
    gate_client_update(&run->gate);
    ties_order(run, LIMIT_NONE);
}

bool requests_are_in_force(const struct run *run)
{
    return gate_client_has_permit(&run->gate) && ties_have_order(&run->family);
}

static bool mark_checkpoints(const struct run *run, const char *grant, struct error *err)
{
    LIST_EACH (id, &run->kept)
        if (!keep_revocation(*id, grant, err))
            return error_wrap(err, "it is revoked, but not in the checkpoint %s", *id) ||
                   error_help(err, "revoke it again, or remove that checkpoint");
    return true;
}

bool requests_revoke(struct run *run, const char *grant, struct error *err)
{
    const struct plan *plan = run->permit.plan;
    struct error ignored;

    if (!permit_revoke(&run->permit, grant, err))
        return false;
    enforce_permit(run);
    gate_secret_text_wipe(&run->secrets.values[plan_grant(plan, grant) - plan->grants.items]);

    bool is_marked = mark_checkpoints(run, grant, err);
    json_put_text(audit_begin(&run->audit, "revoke"), "grant", grant);
    if (!audit_commit(&run->audit, is_marked ? err : &ignored))
        return is_marked && error_wrap(err, "it is revoked, but not on record");
    return is_marked;
}

static bool revoke_grant(struct run *run, struct control_call *call, struct error *err)
{
    call->awaits_permit = true;
    return requests_revoke(run, call->argument, err);
}

bool requests_withhold(struct run *run, uint64_t grants, struct error *err)
{
    if (!((grants ^ run->permit.withheld) & ~permit_gone(&run->permit)))
        return true;

    struct json_writer *json = audit_begin(&run->audit, "parent-band");
    json_begin_array(json, "lacking");
    LIST_EACH (binding, &run->permit.bindings)
        if (!binding->is_gone && grants >> (binding - run->permit.bindings.items) & 1)
            json_put_text(json, NULL, binding->grant->name);
    json_end_array(json);

    bool is_recorded = audit_commit(&run->audit, err);
    permit_withhold(&run->permit, is_recorded ? grants : grants | run->permit.withheld);
    enforce_permit(run);
    return is_recorded;
}

static bool move_band(struct run *run, struct control_call *call, struct error *err)
{
    const struct band *band = NULL;

    if (control_caller_is_gone(call))
        return error_set(err, ERROR_FAILED, "its caller has gone");
    if (!permit_find_band(&run->permit, call->argument, &band, err))
        return false;
    json_put_text(audit_begin(&run->audit, "band"), "band", band->name);
    if (!audit_commit(&run->audit, err))
        return false;
    permit_move(&run->permit, band);
    enforce_permit(run);
    call->awaits_permit = true;
    return true;
}

/* More than the plan and the policy allow means that much, as it does when an engine starts a run.
 */
static bool change_ceilings(struct run *run, struct control_call *call, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings words = strings_split(&arena, call->argument, " ");
    struct limits most = policy_cap_limits(&run->policy, &run->permit.plan->limits);
    struct ceilings_change change;
    uint64_t millicpus = 0;
    uint64_t ram = 0;

    if (words.count != 2 || !text_to_number(words.items[0], &millicpus) ||
        !text_to_number(words.items[1], &ram))
        return error_set(err, ERROR_USAGE, "ceilings needs thousandths of a CPU, and bytes");
    if (!ceilings_plan_change(&run->ceilings, SMALLER(millicpus, most.millicpus),
                              SMALLER(ram, machine_ram(&most)), &change, err))
        return false;
    if (change.millicpus != run->ceilings.millicpus ||
        change.memory_ceiling != run->ceilings.memory_ceiling) {
        struct json_writer *json = audit_begin(&run->audit, "ceilings");

        json_put_number(json, "millicpus", change.millicpus);
        json_put_number(json, "memory_bytes", change.memory_ceiling);
        if (!audit_commit(&run->audit, err) || !ceilings_apply_change(&run->ceilings, &change, err))
            return false;
    }
    control_answer(call, NULL, NULL);
    return true;
}

/* It stays in the queue for requests_take_queued(). */
static bool queue(struct run *run, struct control_call *call, struct error *err)
{
    if (control_caller_is_gone(call))
        return error_set(err, ERROR_FAILED, "its caller has gone");
    return (run->ending.kind == ENDING_NONE && run->grace.cause.kind == ENDING_NONE) ||
           error_set(err, ERROR_FAILED, "the run has ended");
}

static const struct request_rule {
    const char *verb;
    bool (*serve)(struct run *run, struct control_call *call, struct error *err);
    enum run_stage stage; /* for which it waits */
} rules[] = {
    {"status", status, STAGE_VERIFYING},           {"stop", stop, STAGE_VERIFYING},
    {"revoke", revoke_grant, STAGE_ADMITTED},      {"band", move_band, STAGE_ADMITTED},
    {"checkpoint", queue, STAGE_VERIFYING},        {"checkpoint-keep", queue, STAGE_VERIFYING},
    {"checkpoint-stop", queue, STAGE_VERIFYING},   {"rollback", queue, STAGE_VERIFYING},
    {"changes", queue, STAGE_VERIFYING},           {"denials", list_denials, STAGE_VERIFYING},
    {"ceilings", change_ceilings, STAGE_ADMITTED}, {"fork", queue, STAGE_VERIFYING},
    {"join", ties_adopt, STAGE_RUNNING},
};

static const struct request_rule *rule_for(const struct control_call *call)
{
    for (size_t i = 0; call->fd >= 0 && i < COUNT_OF(rules); i++)
        if (text_equal(rules[i].verb, call->verb))
            return &rules[i];
    return NULL;
}

static bool serve(struct run *run, struct control_call *call, struct error *err)
{
    const struct request_rule *rule = rule_for(call);

    if (!rule)
        return error_set(err, ERROR_USAGE, "a run can't be asked to \"%s\"",
                         text_printable(call->verb).s);
    if (!call->awaits_permit && run->stage >= rule->stage && !rule->serve(run, call, err))
        return false;
    if (call->awaits_permit && requests_are_in_force(run))
        control_answer(call, NULL, NULL);
    return true;
}

void requests_serve(struct run *run)
{
    struct error err;

    for (size_t i = 0; i < run->control.count; i++) {
        struct control_call *call = &run->control.calls[i];
        if (call->fd >= 0 && call->verb[0] && !serve(run, call, &err))
            control_refuse(call, &err);
    }
}

bool requests_have_queued(const struct run *run, const char *verb)
{
    for (size_t i = 0; i < run->control.count; i++)
        if (rule_for(&run->control.calls[i]) && text_equal(run->control.calls[i].verb, verb))
            return true;
    return false;
}

bool requests_take_queued(struct run *run, struct control_call *call_out)
{
    for (size_t i = 0; i < run->control.count; i++) {
        struct control_call *call = &run->control.calls[i];
        const struct request_rule *rule = rule_for(call);

        if (rule && rule->serve == queue && !control_caller_is_gone(call)) {
            *call_out = *call;
            call->fd = -1;
            return true;
        }
    }
    return false;
}
