/* All that comes before a guest's first instruction. Each decision is recorded, and then acted on.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/control/control.h"
#include "launch/jail/privilege.h"
#include "launch/run/usage.h"

static bool check_image(struct run *run, struct error *err)
{
    if (!policy_load(run->arena, &run->policy, err) ||
        !image_verify(run->arena, run->request->image, &run->policy, run->folder.path,
                      &run->verified, err))
        return false;
    run->marks[MARK_VERIFIED] = clock_microseconds();
    return run_check_digest(run->request->digest, &run->verified.image.digest, err);
}

static bool admit(struct run *run, struct error *err)
{
    const struct limits *limits = &run->permit.limits;
    struct ceilings_request request = {
        .cpu_thousandths = limits->millicpus,
        .memory_bytes = limits->memory,
        .scratch_bytes = limits->scratch,
        .image_copies = {run->verified.kernel_fd, run->verified.root_fd},
        .io_bytes_per_second = limits->io,
        .emulate = run->request->wishes.emulate,
    };

    if (limits->memory + limits->scratch < MACHINE_MEMORY_MIN)
        return error_set(err, ERROR_INVALID, "memory and scratch come to %s, and a guest needs %s",
                         units_size(limits->memory + limits->scratch).s,
                         units_size(MACHINE_MEMORY_MIN).s);
    if (request.emulate)
        message_warning("--emulate is for tests: software emulation is no security boundary");
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (limits->value[i] == run->policy.run_caps.value[i] &&
            limits->value[i] < run->permit.plan->limits.value[i])
            message_note("this host's policy lowers %s to %s", limit_fields[i].name,
                         quantity_text(limit_fields[i].unit, limits->value[i]).s);
    return ceilings_impose(run->arena, &run->folder, &run->policy, &request, &run->ceilings, err);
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
        json_put_text(json, "claim", claim_name(signature->claim));
        json_put_text(json, "standing", standing_name(trust_standing(&run->policy, signature)));
        json_end_object(json);
    }
    json_end_array(json);
    json_put_text(json, "checkpoint", run->request->from);
    json_put_text(json, "rule", run->verified.rule);
    json_put_digest(json, "policy", &run->policy.digest);
    json_put_text(json, "accelerator", run->request->wishes.emulate ? "emulation" : "kvm");
    json_put_text(json, "band", run->permit.band ? run->permit.band->name : NULL);
    /* People put secrets in arguments, so only their number is kept. */
    json_put_number(json, "argument_count", run->request->wishes.arguments.count);
    json_put_strings(json, "notes", &run->request->notes);
    result_put_limits(json, "limits", &run->permit.limits);
    ceilings_put(json, "ceilings", &run->ceilings);
    host_put(json, "host", &run->host);
    return audit_commit(&run->audit, err);
}

void run_put_binding(struct json_writer *json, const struct binding *binding)
{
    enum grant_kind kind = binding->grant->kind;

    json_put_text(json, "grant", binding->grant->name);
    json_put_text(json, "kind", grant_kind_name(kind));
    json_put_text(json, "state",
                  binding->is_gone ? "dropped" : (binding->is_active ? "active" : "waiting"));
    /* A secret's binding should only say where it is, but nothing has checked that yet. */
    json_put_text(json, "value", kind == GRANT_SECRET ? NULL : binding->value);
}

static bool record_bindings(struct run *run, struct error *err)
{
    LIST_EACH (binding, &run->permit.bindings) {
        run_put_binding(audit_begin(&run->audit, "bind"), binding);
        if (!audit_commit(&run->audit, err))
            return false;
    }
    return true;
}

static bool describe_texts(struct run *run, enum wire_type type, const struct strings *texts,
                           struct error *err)
{
    LIST_EACH (text, texts) {
        if (strlen(*text) >= WIRE_PAYLOAD_MAX)
            return error_set(err, ERROR_INVALID, "an argument or variable is longer than %s",
                             units_size(WIRE_PAYLOAD_MAX).s);
        wire_send(&run->setup, type, 0, NULL, 0, *text);
    }
    return true;
}

/* Of two variables with one name, the later holds. */
static bool describe_run(struct run *run, struct error *err)
{
    const char *terminal = getenv("TERM");
    struct strings defaults = {0};

    if (run->request->wants_terminal)
        *list_push(run->arena, &defaults) =
            arena_printf(run->arena, "TERM=%.64s", terminal ? terminal : "dumb");
    run->checkpoint = run->data.checkpoint = run->request->from;
    run->data.outputs.overwrite = run->request->overwrite;
    return describe_texts(run, WIRE_ARGUMENT, &run->permit.command, err) &&
           describe_texts(run, WIRE_VARIABLE, &defaults, err) &&
           describe_texts(run, WIRE_VARIABLE, &run->network.environment, err) &&
           describe_texts(run, WIRE_VARIABLE, &run->permit.plan->env, err) &&
           data_attach(run->arena, &run->permit, &run->data, &run->setup, err);
}

/* A signal that the launcher was told to ignore, as by nohup, stays ignored. */
static bool catch_signals(struct run *run, struct error *err)
{
    static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction action;
        if (sigaction(caught[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, caught[i]);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    run->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return run->signal_fd >= 0 || error_system(err, "can't catch signals");
}

bool run_launch(struct run *run, enum machine_start start, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (start != MACHINE_IS_WARM)
        monitor_close(&run->monitor);
    wire_free(&run->session.wire);
    run->monitor_plan.machine.start = start;
    if (!network_make_link(&run->network, err))
        return false;
    run->monitor_plan.network_fd = run->network.port_fd;
    if (!monitor_start(&arena, &run->monitor_plan, &run->monitor, err))
        return false;
    run->session.wire = (struct wire){.fd = run->monitor.wire_fd};
    if (!run->marks[MARK_READY])
        run->marks[MARK_LAUNCHED] = clock_microseconds();
    return start == MACHINE_BOOTS || snapshot_restore(run, err);
}

static bool start_guest(struct run *run, struct error *err)
{
    if (run->checkpoint)
        return snapshot_load(run, "resume", err) && run_launch(run, MACHINE_IS_RESTORED, err);

    /* A snapshot that is absent, stale or damaged, or that QEMU won't take, only means a boot. */
    run->is_warm = !run->request->is_cold && snapshot_load_warm(run, err) &&
                   run_launch(run, MACHINE_IS_WARM, err);
    return run->is_warm || run_launch(run, MACHINE_BOOTS, err);
}

static bool launch(struct run *run, const struct jail_facts *facts, struct error *err)
{
    run->jail = jail_decide(run->arena, &run->host, facts);
    run->monitor_plan = (struct monitor_plan){
        .machine = {&run->host, &run->permit.limits, &run->data.disks, run->network.has_port,
                    run->request->wishes.emulate, MACHINE_BOOTS},
        .image = &run->verified,
        .jail = &run->jail,
        .ceilings = &run->ceilings,
    };
    run->session =
        (struct session){.outputs = &run->data.outputs, .output_limit = run->permit.limits.output};
    stdio_open(&run->stdio, run->request->wants_terminal);
    return catch_signals(run, err) && privilege_drop(err) && start_guest(run, err);
}

bool run_prepare(struct run *run, struct error *err)
{
    const struct run_request *request = run->request;
    struct jail_facts facts;

    /* The record opens first, so that it holds refusals too. */
    if (!result_open(run, err) ||
        !run_folder_create(run->arena, request->name, &run->folder, err) ||
        !control_listen(&run->folder, &run->control_fd, err) ||
        !audit_open(&run->folder, &run->audit, err) || !check_image(run, err))
        return false;

    /* A checkpoint's id starts with that of the run whose guest booted. */
    const char *lineage = arena_printf(run->arena, "%.*s", (int)strlen(run->folder.id),
                                       request->from ? request->from : run->folder.id);
    run->network = (struct network){.image = &run->verified,
                                    .policy = &run->policy,
                                    .run_id = run->folder.id,
                                    .lineage = lineage,
                                    .permit = &run->permit,
                                    .audit = &run->audit};
    if (request->from && request->wishes.arguments.count)
        return error_set(err, ERROR_USAGE, "a checkpoint's application has its arguments already");
    return narrow(run->arena, &run->verified.image.plan, &run->policy, &request->wishes,
                  &run->permit, err) &&
           jail_survey(request->wishes.emulate, &facts, err) &&
           host_load(run->arena, &run->host, err) && admit(run, err) && record_start(run, err) &&
           record_bindings(run, err) && network_start(run->arena, &run->network, err) &&
           describe_run(run, err) && launch(run, &facts, err);
}
