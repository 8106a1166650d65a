/* hutch-monitor as a monitor: its file, its system calls, its arguments, and what it is asked. */
#include "launch/monitor/builtin/builtin.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/process.h"
#include "monitor/calls.h"
#include "verify/monitor_choice.h"

#define PROGRAM "hutch-monitor"

/* A guest that is out of memory has still never touched 4 or 5 MiB that its kernel keeps. */
#define UNTOUCHED_BYTES (8 * MIB)

/* The kernel ignores a request's upper half. */
#define CALL(name) {.calls = #name},
#define IOCTL(request) {"ioctl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, request}},

/* clang-format off */
static struct filter_rule calls[] = {
    MONITOR_STARTING_CALLS(CALL) MONITOR_STARTING_IOCTLS(IOCTL)
    MONITOR_RUNNING_CALLS(CALL) MONITOR_RUNNING_IOCTLS(IOCTL)
    FILTER_THREADS_ONLY, {"prctl", {0, SCMP_CMP_EQ, PR_SET_NAME, 0}},
};
/* clang-format on */

static bool list_files(struct arena *arena, struct host_needs *needs, struct error *err)
{
    const char *path = NULL;

    if (!process_sibling(arena, PROGRAM, &path, err))
        return error_help(err, "install the package " PROGRAM);
    *needs = (struct host_needs){0};
    *list_push(arena, needs) = (struct host_need){"monitor", path, false};
    return true;
}

static struct filter_rules list_calls(struct arena *arena, bool uses_kvm)
{
    (void)arena, (void)uses_kvm;
    return (struct filter_rules){calls, .count = COUNT_OF(calls)};
}

static uint64_t allowance(uint64_t ram, bool emulate, uint64_t *full_out)
{
    (void)emulate;
    *full_out = ram - UNTOUCHED_BYTES;
    return machine_allowance(ram);
}

static const char *const *arguments(struct arena *arena, const struct machine *machine)
{
    const struct limits *limits = machine->limits;
    char disks[MACHINE_DISKS_MAX + 1] = "";
    struct strings words = {0};

    for (size_t i = 0; i < machine->disks->count; i++)
        disks[i] = disk_is_writable(&machine->disks->items[i]) ? 'w' : 'r';

    const char *const line[MONITOR_ARGUMENT_COUNT + 1] = {
        PROGRAM,
        [MONITOR_ARGUMENT_PROTOCOL] = MONITOR_PROTOCOL,
        [MONITOR_ARGUMENT_START] = machine->start == MACHINE_BOOTS ? "boot" : "restore",
        [MONITOR_ARGUMENT_RAM] = arena_printf(arena, "%" PRIu64, machine_ram(limits) / MIB * MIB),
        [MONITOR_ARGUMENT_CPUS] = arena_printf(arena, "%" PRIu64, machine_cpus(limits)),
        [MONITOR_ARGUMENT_PORTS] = machine->has_network ? "2" : "1",
        [MONITOR_ARGUMENT_DISKS] = arena_text(arena, disks),
        [MONITOR_ARGUMENT_BYTES_PER_SECOND] = arena_printf(arena, "%" PRIu64, limits->io),
        [MONITOR_ARGUMENT_OPERATIONS_PER_SECOND] =
            arena_printf(arena, "%" PRIu64, machine_operations_limit(limits)),
        [MONITOR_ARGUMENT_KERNEL] = (MACHINE_KERNEL_ARGUMENTS),
    };
    for (size_t i = 0; i < COUNT_OF(line); i++)
        *list_push(arena, &words) = line[i];
    return words.items;
}

static bool tell(struct monitor_control *control, enum monitor_verb verb,
                 struct monitor_answer *answer_out, struct error *err)
{
    return builtin_ask(control, (struct monitor_request){.verb = verb}, NULL, err) &&
           builtin_hear(control, MONITOR_PATIENCE_SECONDS, answer_out, err);
}

static bool list_features(struct arena *arena, struct monitor_control *control, bool emulate,
                          struct strings *features_out, struct error *err)
{
    struct monitor_answer answer;

    (void)emulate;
    if (!tell(control, MONITOR_REPORT, &answer, err))
        return false;
    *features_out = builtin_name_features(arena, answer.features);
    return true;
}

static bool pause_guest(struct monitor_control *control, struct error *err)
{
    return tell(control, MONITOR_PAUSE, &(struct monitor_answer){0}, err);
}

static bool resume(struct monitor_control *control, struct error *err)
{
    return tell(control, MONITOR_RESUME, &(struct monitor_answer){0}, err);
}

/* The answer is heard whatever became of the reading. */
static bool ask_for_state(struct monitor_control *control, struct monitor_request request,
                          state_mover *read, void *context, struct monitor_answer *answer,
                          struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    struct error later;

    if (!monitor_make_pipe(0, &ours, &theirs, err) || !builtin_ask(control, request, &theirs, err))
        return false;
    fd_close(&theirs);

    bool is_read = read(context, ours, err);
    fd_close(&ours);
    return builtin_hear(control, MONITOR_PATIENCE_SECONDS, answer, is_read ? err : &later) &&
           is_read;
}

/* With no low memory, both extents are the same. */
static bool save(struct monitor_control *control, enum state_extent extent, state_mover *read,
                 void *context, struct error *err)
{
    (void)extent;
    return ask_for_state(control, (struct monitor_request){.verb = MONITOR_SAVE}, read, context,
                         &(struct monitor_answer){0}, err);
}

static bool save_layer(struct monitor_control *control, size_t *depth, state_mover *read,
                       void *context, struct error *err)
{
    const struct monitor_request request = {.verb = MONITOR_SAVE_LAYER, .layers = *depth};
    struct monitor_answer answer = {0};
    bool is_saved = ask_for_state(control, request, read, context, &answer, err);
    bool is_possible = control->answers == control->questions && answer.layers > 0 &&
                       answer.layers <= SMALLER(*depth + 1, MONITOR_LAYERS_MAX);

    *depth = is_possible ? answer.layers - 1 : 0;
    return is_saved &&
           (is_possible || error_set(err, ERROR_FAILED, "the monitor miscounts its layers"));
}

static bool map_layers(struct monitor_control *control, const int *files, size_t count,
                       struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!builtin_ask(control, (struct monitor_request){.verb = MONITOR_LOAD}, &files[i], err))
            return false;
    return resume(control, err);
}

static bool count_disks(struct monitor_control *control, unsigned patience_seconds,
                        struct disk_counts *counts_out, struct error *err)
{
    struct monitor_answer answer;

    if (!builtin_ask(control, (struct monitor_request){.verb = MONITOR_REPORT}, NULL, err) ||
        !builtin_hear(control, patience_seconds, &answer, err))
        return false;
    *counts_out = (struct disk_counts){SMALLER(answer.disk_bytes, UNITS_MAX),
                                       SMALLER(answer.disk_operations, UNITS_MAX),
                                       SMALLER(answer.failed_writes, UNITS_MAX)};
    return true;
}

const struct monitor_kind monitor_builtin = {
    .name = MONITOR_NAME_BUILTIN,
    .title = PROGRAM,
    .is_bare = true,
    .maps_state = true,
    .list_files = list_files,
    .list_calls = list_calls,
    .allowance = allowance,
    .arguments = arguments,
    .list_features = list_features,
    .pause = pause_guest,
    .resume = resume,
    .save = save,
    .save_layer = save_layer,
    .map_layers = map_layers,
    .count_disks = count_disks,
};
