/* The grants for data: disks for the monitor, folders for the worker, frames for init. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/input.h"
#include "launch/disks/volume.h"
#include "launch/grants/gate_setup.h"
#include "launch/run/run.h"
#include "launch/snapshot/restore.h"
#include "launch/worker/frames.h"

/* Inputs, volumes and variables can't be taken back, so only the starting band's are given. */
static bool is_given(const struct binding *binding, enum grant_kind kind)
{
    return binding->grant->kind == kind && binding->is_active;
}

static bool write_inputs(struct run *run, const struct strings *paths, int disk, struct error *err)
{
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    const char *id = run->request->from;

    if (!id)
        return input_disk_write(paths, disk, err);
    return checkpoint_open(run->arena, id, NULL, &checkpoint, err) &&
           (checkpoint_read_inputs(&checkpoint, disk, err) ||
            error_wrap(err, "the checkpoint %s", id));
}

/* The disk is a file without a name, opened for reading only, so it ends with the run. */
static bool open_inputs(struct run *run, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    struct strings paths = {0};
    const char *folder = NULL;
    bool has_input = false;
    struct stat status;

    LIST_EACH (binding, &run->permit.bindings) {
        *list_push(run->arena, &paths) = is_given(binding, GRANT_INPUT) ? binding->value : NULL;
        has_input |= is_given(binding, GRANT_INPUT);
    }
    if (!has_input)
        return true;
    /* /tmp is often in memory, and an input may be far larger than the guest's share of that. */
    if (!home_folder(run->arena, HOME_STATE, "inputs", &folder, err) ||
        !draft_open(&draft, folder, 0600, err) || !write_inputs(run, &paths, draft.fd, err))
        return error_wrap(err, "binding the inputs");

    int fd = open(arena_printf(run->arena, "/proc/self/fd/%d", draft.fd), O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(err, "can't open the input disk");
    run->disks.items[run->disks.count++] = (struct disk){fd, (uint64_t)status.st_size, NULL};
    return true;
}

bool data_open_disks(struct run *run, void *unused, struct error *err)
{
    (void)unused;
    if (!open_inputs(run, err))
        return false;
    LIST_EACH (binding, &run->permit.bindings) {
        if (!is_given(binding, GRANT_VOLUME) || run->request->from)
            continue;
        if (!volume_open(binding->value, binding->grant->size, true,
                         &run->disks.items[run->disks.count], err))
            return error_wrap(err, "binding %s", binding->grant->name);
        run->disks.count++;
    }
    return true;
}

struct output_folders {
    int fds[PLAN_GRANTS_MAX];
};

static void close_folders(struct output_folders *folders)
{
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        fd_close(&folders->fds[i]);
}

/* Each bound output is mounted, and handed back only if its grant holds at the end. */
static bool open_outputs(const struct permit *permit, struct output_folders *folders,
                         struct error *err)
{
    for (size_t i = 0; i < permit->bindings.count; i++) {
        const struct binding *binding = &permit->bindings.items[i];

        if (binding->grant->kind != GRANT_OUTPUT || !binding->value)
            continue;
        if (!folder_make(binding->value, 0777, err))
            return error_wrap(err, "binding %s", binding->grant->name);
        folders->fds[i] = open(binding->value, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folders->fds[i] < 0 || faccessat(folders->fds[i], ".", W_OK | X_OK, AT_EACCESS) < 0)
            return error_system(err, "binding %s: can't write in %s", binding->grant->name,
                                text_printable(binding->value).s);
    }
    return true;
}

static bool describe_texts(struct wire *frames, enum wire_type type, const struct strings *texts,
                           struct error *err)
{
    LIST_EACH (text, texts) {
        if (strlen(*text) >= WIRE_PAYLOAD_MAX)
            return error_set(err, ERROR_INVALID, "an argument or variable is longer than %s",
                             units_size(WIRE_PAYLOAD_MAX).s);
        wire_send(frames, type, 0, NULL, 0, *text);
    }
    return true;
}

/* Of two variables with one name, the later holds. */
static struct strings list_variables(struct run *run)
{
    const char *terminal = getenv("TERM");
    struct strings variables = {0};

    if (run->request->wants_terminal)
        *list_push(run->arena, &variables) =
            arena_printf(run->arena, "TERM=%.64s", terminal ? terminal : "dumb");
    gate_add_variables(run->arena, &run->permit, &variables);
    LIST_EACH (variable, &run->permit.plan->env)
        *list_push(run->arena, &variables) = *variable;
    LIST_EACH (binding, &run->permit.bindings)
        if (is_given(binding, GRANT_ENV))
            *list_push(run->arena, &variables) =
                arena_printf(run->arena, "%s=%s", binding->grant->variable, binding->value);
    return variables;
}

/* The root is disk 0. The inputs come next, if there are any, and then the volumes. */
static void describe_mounts(const struct run *run, const int *folders, struct wire *frames)
{
    uint32_t last_disk = run->disks.count > 0 && !run->disks.items[0].volume;

    for (unsigned i = 0; i < run->permit.bindings.count; i++) {
        const struct binding *binding = &run->permit.bindings.items[i];
        struct wire_mount mount = {binding->grant->size, WIRE_MOUNT_OUTPUT, 0};

        if (is_given(binding, GRANT_INPUT))
            mount = (struct wire_mount){0, WIRE_MOUNT_INPUT, 1};
        else if (is_given(binding, GRANT_VOLUME))
            mount = (struct wire_mount){binding->grant->size, WIRE_MOUNT_VOLUME, ++last_disk};
        else if (folders[i] < 0)
            continue;
        wire_send(frames, WIRE_MOUNT, i, &mount, sizeof mount, binding->grant->path);
    }
}

bool data_start_worker(struct run *run, struct error *err)
{
    CLEANUP(close_folders) struct output_folders folders;
    CLEANUP(wire_free) struct wire frames = {0};
    struct strings variables = list_variables(run);

    memset(&folders, -1, sizeof folders);
    if (!describe_texts(&frames, WIRE_ARGUMENT, &run->permit.command, err) ||
        !describe_texts(&frames, WIRE_VARIABLE, &variables, err) ||
        !open_outputs(&run->permit, &folders, err))
        return false;
    describe_mounts(run, folders.fds, &frames);
    return worker_start(run, buffer_bytes(&frames.queue), folders.fds, err);
}
