/* The grants for data: disks for the monitor, folders for the worker, frames for init. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/suggest.h"
#include "base/text.h"
#include "launch/disks/volume.h"
#include "launch/grants/gate_setup.h"
#include "launch/run/run.h"
#include "launch/snapshot/restore.h"
#include "launch/worker/frames.h"

/* Disks and variables can't be taken back, so only the starting band's are given. */
static bool is_given(const struct binding *binding, enum grant_kind kind)
{
    return binding->grant->kind == kind && binding->is_active;
}

static bool copy_inputs(struct run *run, struct inputs *inputs, int disk, struct error *err)
{
    AUTO_ARENA struct arena choices = {0};
    struct input *workspace = run->workspace.binding ? &inputs->items[run->workspace.grant] : NULL;

    return (!workspace || workspace_choose(run, &choices, workspace, err)) &&
           input_disk_write(run->arena, inputs, disk, err) &&
           (!workspace || folder_remove(workspace->aside, err));
}

static bool write_inputs(struct run *run, struct inputs *inputs, int disk, int workspace,
                         struct error *err)
{
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    const char *id = run->request->from;

    if (!id)
        return copy_inputs(run, inputs, disk, err);
    return checkpoint_open(run->arena, id, NULL, &checkpoint, err) &&
           (checkpoint_read_nameless(&checkpoint, disk, workspace, err) ||
            error_wrap(err, "the checkpoint %s", id));
}

/* A task. The disks are files without names, so they end with the run. */
static bool open_inputs(struct run *run, void *context, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    AUTO_DRAFT struct draft workspace = {.fd = -1};
    struct inputs *inputs = context;
    uint64_t size = 0;
    const char *folder = NULL;
    struct stat status;

    LIST_EACH (binding, &run->permit.bindings)
        *list_push(run->arena, inputs) =
            (struct input){is_given(binding, GRANT_INPUT) ? binding->value : NULL,
                           .include = binding->grant->include};
    if (!home_folder(run->arena, HOME_STATE, MACHINE_NAMELESS_FOLDER, &folder, err) ||
        !draft_open(&draft, folder, 0600, err) ||
        (run->workspace.binding && !draft_open(&workspace, folder, 0600, err)) ||
        !write_inputs(run, inputs, draft.fd, workspace.fd, err) ||
        (run->workspace.binding && !workspace_open(run, draft.fd, workspace.fd, &size, err)))
        return error_wrap(err, "binding the inputs%s",
                          run->workspace.binding ? " and the workspace" : "");

    int fd = fd_reopen(draft.fd, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(err, "can't open the input disk");
    run->disks.items[run->disks.count++] = (struct disk){fd, .size = (uint64_t)status.st_size};
    if (run->workspace.binding)
        run->disks.items[run->disks.count++] =
            (struct disk){take_fd(&workspace.fd), size, .is_private = true};
    return true;
}

struct volume_taking {
    const struct binding *binding;
    enum volume_change change;
    const char *similar; /* to a new one's name, which may be a slip */
};

/* A task. */
static bool take_volume(struct run *run, void *context, struct error *err)
{
    struct volume_taking *taking = context;
    const struct binding *binding = taking->binding;
    struct volume_user user = volume_user_of(run->arena, &run->verified.image, &run->policy);
    const struct volume_request request = {binding->value, binding->grant->size, &user, true};
    struct suggestion suggestion = {.typed = binding->value};
    struct strings names = {0};

    if (!volume_open(&request, &run->disks.items[run->disks.count], &taking->change, err))
        return error_wrap(err, "binding %s", binding->grant->name);
    run->disks.count++;
    if (taking->change == VOLUME_MADE && !volume_list(run->arena, &names, err))
        return false;
    LIST_EACH (name, &names)
        if (!text_equal(*name, binding->value))
            suggestion_consider(&suggestion, *name);
    taking->similar = suggestion.best;
    return true;
}

static bool report_volume(struct run *run, const struct volume_taking *taking, struct error *err)
{
    const struct binding *binding = taking->binding;
    const char *owner = run->permit.plan->name;

    if (taking->change == VOLUME_UNCHANGED)
        return true;
    if (taking->change == VOLUME_MADE)
        message_note("made the volume %s, of %s, for the images named %s%s%s", binding->value,
                     units_size(binding->grant->size).s, owner,
                     taking->similar ? "; there is also the volume " : "",
                     taking->similar ? taking->similar : "");
    else
        message_note("the volume %s had no owner, and now serves only the images named %s",
                     binding->value, owner);

    struct json_writer *json = audit_begin(&run->audit, "volume");
    json_put_text(json, "grant", binding->grant->name);
    json_put_text(json, "name", binding->value);
    json_put_text(json, "change", taking->change == VOLUME_MADE ? "made" : "claimed");
    return audit_commit(&run->audit, err);
}

bool data_open_disks(struct run *run, struct error *err)
{
    struct inputs inputs = {0};
    bool has_input = run->workspace.binding;

    if (run->request->fork)
        return run_await(run, forking_open_disks, NULL, err);
    LIST_EACH (binding, &run->permit.bindings)
        has_input |= is_given(binding, GRANT_INPUT);
    if (has_input && !run_await(run, open_inputs, &inputs, err))
        return false;
    run->data.inputs = inputs;
    if (!input_report_give(run, err) || !workspace_record(run, err))
        return false;
    LIST_EACH (binding, &run->permit.bindings) {
        struct volume_taking taking = {.binding = binding};

        if (is_given(binding, GRANT_VOLUME) && !run->request->from &&
            !(run_await(run, take_volume, &taking, err) && report_volume(run, &taking, err)))
            return false;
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

static const struct binding *input_around(const struct run *run, const char *path)
{
    LIST_EACH (binding, &run->permit.bindings)
        if (binding->grant->kind == GRANT_INPUT && path_is_within(path, binding->grant->path))
            return binding;
    return NULL;
}

/* Those of the root come before the grants, which they would hide, and those of an INPUT after it.
 */
static void describe_layers(const struct run *run, const struct binding *input, struct wire *frames)
{
    const struct wire_mount mount = {.kind = WIRE_MOUNT_LAYER};

    LIST_EACH (path, &run->permit.plan->writable)
        if (input_around(run, *path) == input)
            wire_send(frames, WIRE_MOUNT, 0, &mount, sizeof mount, *path);
}

/* The root is disk 0, and the run's own follow. */
static void describe_mounts(const struct run *run, const struct output_folders *folders,
                            struct wire *frames)
{
    uint32_t last_disk = (uint32_t)disks_before_volumes(&run->disks);

    for (unsigned i = 0; i < run->permit.bindings.count; i++) {
        const struct binding *binding = &run->permit.bindings.items[i];
        struct wire_mount mount = {binding->grant->size, WIRE_MOUNT_OUTPUT, 0};

        if (is_given(binding, GRANT_INPUT))
            mount = (struct wire_mount){0, WIRE_MOUNT_INPUT, 1};
        else if (is_given(binding, GRANT_WORKSPACE))
            mount = (struct wire_mount){run->workspace.room, WIRE_MOUNT_WORKSPACE, 2};
        else if (is_given(binding, GRANT_VOLUME))
            mount = (struct wire_mount){binding->grant->size, WIRE_MOUNT_VOLUME, ++last_disk};
        else if (folders->items[i].fd < 0)
            continue;
        wire_send(frames, WIRE_MOUNT, i, &mount, sizeof mount, binding->grant->path);
        describe_layers(run, binding, frames);
    }
}

/* A task: it looks through each folder for checkouts. */
static bool open_output_folders(struct run *run, void *folders, struct error *err)
{
    return output_folders_open(run, folders, err);
}

bool data_start_worker(struct run *run, struct error *err)
{
    CLEANUP(wire_free) struct wire frames = {0};
    const struct plan *plan = run->permit.plan;
    struct strings variables = list_variables(run);
    bool preloads = plan_preloads(plan);

    /* A warm snapshot holds what a guest preloaded with, so all of that is from the signed plan. */
    if (!describe_texts(&frames, WIRE_ARGUMENT, preloads ? &plan->command : &run->permit.command,
                        err) ||
        !describe_texts(&frames, WIRE_VARIABLE, preloads ? &plan->env : &variables, err))
        return false;
    describe_layers(run, NULL, &frames);
    run->worker.preloaded_size = preloads ? frames.queue.size : 0;
    if (preloads && !describe_texts(&frames, WIRE_VARIABLE, &variables, err))
        return false;

    CLEANUP(output_folders_close) struct output_folders folders = output_folders_none();
    if (!run_await(run, open_output_folders, &folders, err))
        return false;
    describe_mounts(run, &folders, &frames);
    return worker_start(run, buffer_bytes(&frames.queue), &folders, err);
}
