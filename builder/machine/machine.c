/* Running a step in a microVM: whether to, within which ceilings, and what came of it. */
#include "builder/machine/machine.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/parallel.h"
#include "base/processor.h"
#include "base/text.h"
#include "builder/hermetic/execute.h"
#include "builder/hermetic/sandbox.h"
#include "builder/machine/answer.h"
#include "builder/machine/parts.h"
#include "builder/machine/request.h"
#include "builder/machine/site.h"
#include "builder/tree/pack.h"

/* The default for memory, and for scratch, is a quarter of the host's memory, up to this. */
#define DEFAULT_SIZE_MAX (8 * GIB)

#define HOUR_MS 3600000ULL
#define EMULATION_SLOWDOWN 20
#define STATUS_OUT_OF_TIME 124

/* Of what the launcher says when it fails. */
#define MESSAGES_SHOWN 2000

/* What a build has found out and made so far. */
struct step_machine {
    struct policy policy;
    struct machine_site site;
    struct machine_parts parts;
    struct limits limits;
    bool is_wanted, has_kvm;
};

static struct limits choose_limits(const struct step_settings *settings,
                                   const struct step_machine *machine)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct limits limits = {
        .millicpus = (uint64_t)parallel_processors() * 1000,
        .memory = SMALLER(memory / 4 / MIB * MIB, DEFAULT_SIZE_MAX),
        .scratch = SMALLER(memory / 4 / MIB * MIB, DEFAULT_SIZE_MAX),
        .time_ms = HOUR_MS * (machine->has_kvm ? 1 : EMULATION_SLOWDOWN),
        .io = MIB, /* it has no disk that counts */
    };

    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (settings->limits.value[i])
            limits.value[i] = settings->limits.value[i];
    /* The builder stops a step at the ceilings on its log and its files, and can say which. */
    limits.output = SMALLER(limits.scratch + 2 * LOG_SIZE_MAX, UNITS_MAX);
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        limits.value[i] = SMALLER(limits.value[i], machine->policy.run_caps.value[i]);
    return limits;
}

static bool has_emulator(const struct policy *policy)
{
    const struct monitor_wishes wishes = {policy->monitor, .emulate = true};
    const char *name = NULL;
    struct error ignored;

    return monitor_choose(&wishes, &name, &ignored);
}

/* Why the launcher would refuse the machine; NULL if it would not. */
static const char *obstacle(const struct step_machine *machine)
{
    if (machine->policy.has_system_policy && !machine->policy.uses_default_rule)
        return POLICY_SYSTEM_PATH " sets \"require\", so only reviewed images boot here";
    if (!machine->has_kvm && !has_emulator(&machine->policy))
        return "the policy chooses the built-in monitor, which can't run a guest here and does not "
               "emulate; `hutch doctor` says what it lacks";
    if (!machine->has_kvm && !machine->policy.allows_emulation)
        return "KVM can't be used here, and the policy forbids emulation";
    return NULL;
}

static bool look_at_host(const struct build *build, struct step_machine *machine, struct error *err)
{
    if (!policy_load(build->arena, &machine->policy, err))
        return false;
    bool may_use_host =
        build->steps.place == STEPS_IN_MACHINE_IF_KVM && machine->policy.allows_host_steps;

    if (processor_can_virtualize() || !may_use_host) {
        if (!machine_site_open(build->arena, &machine->policy, &machine->site, err))
            return false;
        machine->has_kvm = processor_can_virtualize() && machine_site_has_kvm(&machine->site);
    }
    const char *reason = obstacle(machine);
    machine->is_wanted = !may_use_host || (machine->has_kvm && !reason);
    machine->limits = choose_limits(&build->steps, machine);

    if (machine->is_wanted && reason)
        return error_set(err, ERROR_FAILED, "it needs a microVM, and %s", reason) ||
               error_help(err, machine->policy.allows_host_steps
                                   ? "use another host; or, if you trust the spec, `--steps host`"
                                   : "use another host");
    if (!machine->is_wanted)
        message_note("the spec's own code runs on this host's kernel: %s",
                     reason ? reason : "KVM can't be used here; `--steps vm` emulates a microVM");
    else if (!machine->has_kvm)
        message_note("the spec's own code runs in an emulated microVM, which is slow; "
                     "`hutch doctor` says what KVM lacks");
    return true;
}

static bool is_wanted(struct build *build, bool *is_wanted_out, struct error *err)
{
    if (!build->machine) {
        struct step_machine *machine = arena_new(build->arena, struct step_machine);
        if (!look_at_host(build, machine, err))
            return false;
        build->machine = machine;
    }
    *is_wanted_out = build->machine->is_wanted;
    return true;
}

static bool explain_ceiling(const struct step_machine *machine, size_t limit, struct error *err)
{
    const struct limit_field *field = &limit_fields[limit];
    uint64_t value = machine->limits.value[limit];

    error_set(err, ERROR_FAILED, "it was stopped at its ceiling on %s, %s", field->name,
              quantity_text(field->unit, value).s);
    if (value == machine->policy.run_caps.value[limit])
        return error_help(err, "that is the cap in this host's policy");
    return error_help(err, "if it needs more, raise that with `--step-limit %s=...`", field->name);
}

static bool explain_launcher(int status, int messages, struct error *err)
{
    AUTO_BUFFER struct buffer shown = {0};
    char text[MESSAGES_SHOWN];
    off_t start = LARGER(lseek(messages, 0, SEEK_END) - MESSAGES_SHOWN, 0);
    ssize_t size = pread(messages, text, sizeof text, start);

    step_log_quote((struct bytes){text, (size_t)LARGER(size, 0)}, &shown);
    error_set(err, ERROR_FAILED, "its microVM ended with status %d%s", status, buffer_text(&shown));
    return error_help(err, "`hutch doctor` checks this host");
}

static bool conclude(const struct step_machine *machine, const struct machine_answer *answer,
                     int status, int messages, struct error *err)
{
    if (status == STATUS_OUT_OF_TIME)
        return explain_ceiling(machine, LIMIT_TIME, err);
    if (status != 0 || !answer->has_ended)
        return explain_launcher(status, messages, err);
    if (answer->last.kind == RECORD_ENDED || answer->last.number == STOP_WATCHED)
        return true;
    if (answer->last.number == STOP_PROCESSES)
        return error_set(err, ERROR_FAILED, "it was stopped at its ceiling on processes, %d",
                         STEP_PROCESSES_MAX);
    return explain_ceiling(machine,
                           answer->last.number == STOP_MEMORY ? LIMIT_MEMORY : LIMIT_SCRATCH, err);
}

static bool has_succeeded(const void *reader)
{
    const struct machine_answer *answer = reader;

    return answer->has_ended && answer->last.kind == RECORD_ENDED && answer->last.number == 0;
}

struct machine_boot {
    const struct step_machine *machine;
    const struct machine_job *job;
    const char *image;
    struct step_log *log;
    struct step_record ending;
};

static bool boot(void *context, struct tree *out, struct spool *spool, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct machine_boot *boot = context;
    const struct step_machine *machine = boot->machine;
    const struct step *step = boot->job->step;
    unsigned processors = (unsigned)((machine->limits.millicpus + 999) / 1000);
    struct machine_request request = {boot->job->root,
                                      sandbox_environment(&arena, step, processors),
                                      machine->parts.complaints, step->feed};
    CLEANUP(machine_answer_free)
    struct machine_answer answer = {boot->log, out, spool, .room = machine->limits.scratch};
    AUTO_CLOSE int messages = open(path_join(&arena, boot->job->work, "messages"),
                                   O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const struct execution execution = {
        .title = step->title,
        .arguments = (const char *[]){machine->site.launcher, "run", boot->image, "--cold",
                                      machine->has_kvm ? NULL : "--emulate", NULL},
        .environment = machine->site.environment,
        .feed = {.write = machine_request_write, .context = &request},
        .read = machine_answer_add,
        .has_succeeded = has_succeeded,
        .reader = &answer,
        .errors = messages,
    };
    int status = 0;

    if (messages < 0)
        return error_system(err, "can't write in %s", text_printable(boot->job->work).s);
    if (!execution_run(&execution, boot->log, &status, err) ||
        !conclude(machine, &answer, status, messages, err))
        return false;
    boot->ending = answer.last;
    return true;
}

static bool attempt(struct build *build, enum machine_kernel least, struct machine_boot *context,
                    struct error *err)
{
    struct step_machine *machine = build->machine;

    if (machine->parts.which < least && !machine_parts_make(build, least, &machine->parts, err))
        return error_wrap(err, "making its microVM");
    return machine_parts_write(&machine->parts, &machine->limits, machine->site.key, context->image,
                               err) &&
           pack_make(context->job->pack, boot, context, err);
}

static bool execute(struct build *build, const struct machine_job *job, struct step_log *log,
                    int *status_out, struct error *err)
{
    struct machine_boot context = {build->machine, job, path_join(build->arena, job->work, "image"),
                                   .log = log};

    if (!attempt(build, MACHINE_HAS_IMAGES_KERNEL, &context, err))
        return false;
    if (context.ending.kind == RECORD_STOPPED) {
        message_note("a step made a system call that the image's kernel lacks, and starts again on "
                     "the standard one");
        if (!attempt(build, MACHINE_HAS_STANDARD_KERNEL, &context, err))
            return false;
    }
    *status_out = context.ending.number;
    return context.ending.kind == RECORD_ENDED ||
           error_set(err, ERROR_FAILED, "its microVM gave it up for no reason");
}

struct step_settings machine_settings(enum step_place place)
{
    static const struct step_runner runner = {is_wanted, execute};

    return (struct step_settings){.place = place, .runner = &runner};
}
