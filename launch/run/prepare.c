/* All that precedes a guest's first instruction. Each decision is recorded, and then acted on. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/parallel.h"
#include "launch/confine/login.h"
#include "launch/confine/privilege.h"
#include "launch/grants/gate_setup.h"
#include "launch/grants/variables.h"
#include "launch/run/usage.h"

/* For the worker to close its jail, which takes a millisecond on a host that is not crowded. */
#define WORKER_START_MS 60000

static bool amend(struct run *run, struct error *err)
{
    struct image *image = &run->verified.image;

    LIST_EACH (amendment, &run->policy.amendments)
        if (digest_equal(&amendment->image, &image->digest) &&
            !amendment_apply(run->arena, amendment, &image->plan, err))
            return false;
    return true;
}

static bool verify(struct run *run, struct error *err)
{
    if (!policy_load(run->arena, &run->policy, err) ||
        !image_verify(run->arena, run->request->image, &run->policy, run->folder.path,
                      &run->verified, err))
        return false;
    hold_opened_image(run->arena, &run->image_blobs, &run->verified.image);
    return amend(run, err);
}

/* A run that ends with its parent, as a fork does and a build step's, leaves the matter to that
 * parent. */
static bool is_to_outlast_login(const struct run_request *request)
{
    struct sigaction hangup;
    int tie = 0;

    return request->detaches
               ? !request->fork
               : (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN &&
                  prctl(PR_GET_PDEATHSIG, &tie) == 0 && tie == 0);
}

/* A parallel_task. An anchor has to be left in the login before the supervisor leaves it. */
static bool verify_or_move(void *context, size_t index, struct error *err)
{
    struct run *run = context;

    if (index == 0)
        return verify(run, err);
    if (run->outlasts_login && !login_outlast(err))
        return false;
    run->own_cgroup = cgroup_prepare_parent(&run->cgroup_arena);
    return true;
}

/* A task. systemd, and the kernel, make the cgroup while the image is hashed. */
static bool verify_and_move(struct run *run, void *unused, struct error *err)
{
    (void)unused;
    return parallel_each(2, verify_or_move, run, err);
}

static bool check_image(struct run *run, struct error *err)
{
    run->outlasts_login = is_to_outlast_login(run->request);

    bool is_verified = run_await(run, verify_and_move, NULL, err);
    run->has_digest = run->verified.image.layout.path != NULL;
    if (is_verified)
        run->marks[MARK_VERIFIED] = clock_microseconds();
    return is_verified && run_check_digest(run->request->digest, &run->verified.image.digest, err);
}

static bool choose_monitor(struct run *run, struct error *err)
{
    const struct run_request *request = run->request;
    const struct monitor_wishes wishes = {run->policy.monitor, request->flags.monitor,
                                          request->origin_monitor, request->flags.emulate};
    const char *name = NULL;

    if (!monitor_choose(&wishes, &name, err))
        return false;
    run->monitor.kind = monitor_named(name);
    return true;
}

/* A task: the first run after an upgrade hashes the monitor. */
static bool examine_host(struct run *run, void *unused, struct error *err)
{
    struct host_needs needs;

    (void)unused;
    return jail_find_facts(run->request->flags.emulate, &run->facts, err) &&
           run->monitor.kind->list_files(run->arena, &needs, err) &&
           host_load(run->arena, &needs, &run->host, err);
}

static bool admit(struct run *run, struct error *err)
{
    const struct limits *limits = &run->permit.limits;
    struct ceilings_request request = {
        .cpu_thousandths = limits->millicpus,
        .ram_bytes = machine_ram(limits),
        .image_copies = {run->verified.kernel_fd, run->verified.root_fd},
        .io_bytes_per_second = limits->io,
        .emulate = run->request->flags.emulate,
    };

    if (request.ram_bytes < MACHINE_MEMORY_MIN)
        return error_set(err, ERROR_INVALID, "memory and scratch come to %s, and a guest needs %s",
                         units_size(request.ram_bytes).s, units_size(MACHINE_MEMORY_MIN).s);
    if (request.emulate)
        message_warning("--emulate is for tests: software emulation is no security boundary");
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (limits->value[i] == run->policy.run_caps.value[i] &&
            limits->value[i] < run->permit.plan->limits.value[i])
            message_note("this host's policy lowers %s to %s", limit_fields[i].name,
                         quantity_text(limit_fields[i].unit, limits->value[i]).s);
    request.allowance_bytes =
        run->monitor.kind->allowance(request.ram_bytes, request.emulate, &request.full_bytes);
    return ceilings_impose(run->arena, &run->own_cgroup,
                           &(struct cgroup_owner){run->folder.path, run->folder.id}, &run->policy,
                           &request, &run->ceilings, err);
}

static bool record_start(struct run *run, struct error *err)
{
    const struct image *image = &run->verified.image;
    struct json_writer *json = audit_begin(&run->audit, "start");

    json_put_digest(json, "image", &image->digest);
    json_put_text(json, "image_name", image->plan.name);
    json_begin_array(json, "signers");
    LIST_EACH (signature, &image->signatures) {
        if (signature->fault)
            continue;
        json_begin_object(json, NULL);
        json_put_text(json, "key", key_text(&signature->key).s);
        json_put_text(json, "claim", claim_name(signature->statement.claim));
        json_put_text(json, "standing", standing_name(trust_standing(&run->policy, signature)));
        json_end_object(json);
    }
    json_end_array(json);
    json_put_text(json, "checkpoint", run->request->from);
    json_put_text(json, "parent", run->request->fork ? run->request->fork->note.run : NULL);
    json_put_text(json, "rule", run->verified.rule);
    json_put_digest(json, "policy", &run->policy.digest);
    json_begin_array(json, "amendments");
    LIST_EACH (amendment, &run->policy.amendments)
        if (digest_equal(&amendment->image, &image->digest))
            json_put_text(json, NULL, amendment->text);
    json_end_array(json);
    json_put_text(json, "monitor", run->monitor.kind->name);
    json_put_text(json, "accelerator", run->request->flags.emulate ? "emulation" : "kvm");
    json_put_text(json, "band", run->permit.band ? run->permit.band->name : NULL);
    /* People put secrets in arguments, so only their number is kept. */
    json_put_number(json, "argument_count", run->request->flags.arguments.count);
    json_put_strings(json, "notes", &run->request->notes);
    result_put_limits(json, "limits", &run->permit.limits);
    json_put_number(json, "grace_ms", run->permit.grace_ms);
    json_put_number(json, "forks", run->permit.forks);
    ceilings_put(json, "ceilings", &run->ceilings);
    host_put(json, "host", &run->host);
    return audit_commit(&run->audit, err);
}

/* A task. */
static bool read_variables(struct run *run, void *values, struct error *err)
{
    return variables_read(run->arena, &run->permit, values, err);
}

static bool bind_variables(struct run *run, struct error *err)
{
    const char *values[PLAN_GRANTS_MAX] = {0};

    if (!run_is_restored(run) && !variables_check_literals(&run->permit, err))
        return false;
    if (run->request->flags.sources.count && !run_await(run, read_variables, values, err))
        return false;
    for (size_t i = 0; i < run->permit.bindings.count; i++) {
        struct binding *binding = &run->permit.bindings.items[i];

        binding->value = binding->is_source ? values[i] : binding->value;
        binding->is_source = false;
    }
    return true;
}

static bool record_bindings(struct run *run, struct error *err)
{
    LIST_EACH (binding, &run->permit.bindings) {
        struct json_writer *json = audit_begin(&run->audit, "bind");

        json_put_text(json, "grant", binding->grant->name);
        json_put_text(json, "kind", grant_kind_name(binding->grant->kind));
        json_put_text(json, "state", binding_state(binding));
        if (binding->grant->kind == GRANT_ENV && binding->value)
            audit_put_keyed_hash(&run->audit, "value_hash", bytes_of_text(binding->value));
        json_put_text(json, "value",
                      binding->grant->kind == GRANT_ENV ? NULL : binding_shown_value(binding));
        if (!audit_commit(&run->audit, err))
            return false;
    }
    run->stage = STAGE_ADMITTED;
    return true;
}

/* A task: a secret's file may be a pipe. */
static bool read_secrets(struct run *run, void *secrets, struct error *err)
{
    const struct fork_handover *fork = run->request->fork;

    return gate_secrets_read(&run->permit, run->lineage, fork ? fork->secrets : -1, secrets, err);
}

static bool gate_has_answered(const struct run *run)
{
    return run->gate.pending != GATE_STARTS;
}

static bool start_gate(struct run *run, struct error *err)
{
    CLEANUP(gate_secrets_wipe) struct gate_secrets secrets = {0};
    const struct cgroup_owner owner = {run->folder.path, run->folder.id};

    if (!run->monitor_plan.machine.has_network)
        return true;
    run->gate.permit = &run->permit;
    run->gate.audit = &run->audit;
    run->gate.holder = (struct identity_holder){&run->verified.image.digest, run->folder.id};
    if (!run_await(run, read_secrets, &secrets, err))
        return false;

    struct cgroup cgroup = ceilings_make_beside(run->arena, &run->own_cgroup, &owner, "gate");
    const struct gate_launch launch = {&run->policy, &secrets, &run->host,
                                       &run->facts,  &cgroup,  run->family.files[FAMILY_TRAFFIC]};
    if (!gate_start(run->arena, &launch, &run->gate, err))
        return false;
    for (size_t i = 0; run->permit.forks && i < run->permit.bindings.count; i++) {
        if (run->permit.bindings.items[i].is_gone)
            continue;
        run->secrets.values[i] = secrets.values[i];
        secrets.values[i] = (struct buffer){0};
    }
    run_wait_for(run, gate_has_answered, LIMIT_NONE);
    *err = run->gate.refusal;
    return run->gate.fd >= 0;
}

static bool worker_has_answered(const struct run *run)
{
    return run->worker.is_confined || run->ending.kind != ENDING_NONE;
}

static bool launch(struct run *run, struct error *err)
{
    AUTO_LOADED_GUEST struct loaded_guest origin = LOADED_GUEST_INIT;
    const char *from = run->request->from;
    uint64_t copies = 0;

    run->monitor_plan = (struct monitor_plan){
        .machine = {&run->host, &run->permit.limits, &run->disks, gate_is_needed(run->permit.plan),
                    run->request->flags.emulate, MACHINE_BOOTS},
        .image = &run->verified,
        .jail = monitor_plan_jail(run->arena, run->monitor.kind, &run->host, &run->facts),
        .cgroup = &run->ceilings.cgroup,
    };
    run->monitor_plan.jail.rights.memory_max = run->ceilings.data_limit;
    if (!start_gate(run, err) || !data_open_disks(run, err) ||
        !detach_leave_stdin(&run->detached, err) || !data_start_worker(run, err) ||
        (from && (!run_await(run, origin_open_volumes, &copies, err) ||
                  !origin_load(run, copies, &origin, err))) ||
        (run->request->fork && !forking_load(run, &origin, err)) || !privilege_drop(err))
        return false;
    if (!run_wait_for(run, worker_has_answered, WORKER_START_MS) || !run->worker.is_confined)
        return error_set(err, ERROR_FAILED, "the worker does not start");
    if (!run_is_restored(run))
        return guest_start(run, err);

    run->first_reset = origin.keeps_input ? WIRE_RESET_RESUMED : WIRE_RESET_ROLLED_BACK;
    if (!guest_restore(run, &origin, err))
        return false;
    run->stage = STAGE_READY;
    return true;
}

bool run_prepare(struct run *run, struct error *err)
{
    const struct run_request *request = run->request;

    /* The record opens first, so that it holds refusals too. */
    if (!result_open(run, err) || !run_open_loop(run, err) ||
        !run_folder_create(run->arena, request->name, &run->folder, err) ||
        !control_listen(&run->folder, CONTROL_SOCKET, SOCK_SEQPACKET, &run->control.listener,
                        err) ||
        !control_listen(&run->folder, CALLS_SOCKET, SOCK_STREAM, &run->calls.listener, err) ||
        !audit_open(run->folder.label, run->folder.name, &run->audit, err) ||
        !privilege_need_descriptors(err) || !check_image(run, err))
        return false;

    /* A checkpoint's id starts with that of the run whose guest booted. */
    run->lineage = arena_printf(run->arena, "%.*s", (int)strlen(run->folder.id),
                                request->from ? request->from : run->folder.id);
    if (request->fork)
        run->lineage = request->fork->lineage;
    run->checkpoints.folder = run->folder.path;
    randombytes_buf(&run->checkpoints.secret, sizeof run->checkpoints.secret);
    if (request->from)
        *list_push(&run->kept_arena, &run->kept) = request->from;
    if (request->from && request->flags.arguments.count)
        return error_set(err, ERROR_USAGE, "a checkpoint's application has its arguments already");
    if (request->wants_terminal && run->verified.image.plan.has_executor)
        return error_set(err, ERROR_USAGE, "an executor takes no terminal") ||
               error_help(err, "give one to a command, with `hutch exec RUN --tty`");
    return permit_narrow(run->arena, &run->verified.image.plan, &run->policy, &request->flags,
                         &run->permit, err) &&
           choose_monitor(run, err) && bind_variables(run, err) && workspace_bind(run, err) &&
           run_await(run, examine_host, NULL, err) &&
           (request->fork ? parent_join : family_found)(run, err) && admit(run, err) &&
           record_start(run, err) && record_bindings(run, err) && launch(run, err);
}
