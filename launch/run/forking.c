/* Saves a run's guest for new forks; and in each of those, takes it up. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/volume_copy.h"
#include "launch/run/run.h"
#include "launch/snapshot/keep.h"

/* Only for reading, and with a position and flags of its own. */
static bool share_disk(const struct disk *disk, struct disk *shared_out, struct error *err)
{
    *shared_out = *disk;
    shared_out->fd = fd_reopen(disk->fd, O_RDONLY);
    return shared_out->fd >= 0 || error_system(err, "can't open the input disk");
}

static bool copy_disks(const struct disks *disks, struct disks *copies, struct error *err)
{
    LIST_EACH (disk, disks) {
        if (!(disk_is_writable(disk) ? volume_copy_privately
                                     : share_disk)(disk, &copies->items[copies->count], err))
            return false;
        copies->count++;
    }
    return true;
}

/* A task. */
static bool save_guest(struct run *run, void *copies, struct error *err)
{
    return snapshots_pause(run, err) &&
           layers_save_in_memory(&run->layers, &run->monitor, &run->monitor_plan.machine, err) &&
           copy_disks(&run->disks, copies, err);
}

/* A task. The guest need not wait for this. */
static bool gather_files(struct run *run, void *layers, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return layers_load(&run->layers, &run->layers.saved, layers, err) &&
           keep_image_linked(path_join(&arena, run->folder.path, HANDOVER_IMAGE),
                             &run->verified.image, err);
}

static bool hand_over(struct run *run, struct control_call *call, struct disks *copies,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int secrets = memfd_create("secrets", MFD_CLOEXEC);
    struct fork_handover handover = {
        secrets,
        {run->family.files[FAMILY_OUTPUT], run->family.files[FAMILY_TRAFFIC]},
        .lineage = run->lineage,
        .time = run->deadlines.time,
        .end = run->deadlines.end,
        .grace_ms = run->permit.grace_ms,
        .forks = run->permit.forks,
        .emulate = run->request->flags.emulate,
    };
    bool is_frozen = snapshots_freeze(run, err);

    handover.note = guest_describe(&arena, run);

    bool is_saved = is_frozen && run_await(run, save_guest, copies, err);
    snapshots_thaw(run, is_frozen);
    handover.note.layers = run->layers.saved;
    handover.disks = *copies;
    return is_saved && run_await(run, gather_files, &handover.layers, err) &&
           gate_secrets_bequeath(&run->permit, &run->secrets, secrets, err) &&
           handover_send(&handover, call, err);
}

static bool may_fork(const struct run *run, const char *argument, uint64_t *count_out,
                     struct error *err)
{
    if (!text_to_number(argument, count_out))
        return error_set(err, ERROR_USAGE, "fork needs a number of forks");
    if (run->request->wants_terminal)
        return error_set(err, ERROR_USAGE, "the run has a terminal, which a fork can't have");
    if (run->deadlines.stop != LIMIT_NONE)
        return error_set(err, ERROR_FAILED, "the run is ending");
    return family_has_places(run, *count_out, err);
}

void forking_serve(struct run *run, struct control_call *call)
{
    struct disks copies = {0};
    uint64_t count = 0;
    struct error err;
    bool is_allowed = may_fork(run, call->argument, &count, &err);

    run->calls.is_held = true;
    json_put_number(audit_begin(&run->audit, "fork"), "count", SMALLER(count, UNITS_MAX));
    if (!audit_commit(&run->audit, &err))
        control_refuse(call, &err);
    else if (!is_allowed || !hand_over(run, call, &copies, &err))
        snapshots_refuse(run, call, &err);
    run->calls.is_held = false;

    LIST_EACH (copy, &copies)
        fd_close(&copy->fd);
    if (!run->monitor.kind->maps_state)
        run->layers.saved.count = 0;
    layers_prune(&run->layers);
}

bool forking_open_disks(struct run *run, void *unused, struct error *err)
{
    struct fork_handover *handover = run->request->fork;
    struct disk *workspace = &run->disks.items[1];

    (void)unused;
    if (handover->is_for_one) {
        run->disks = handover->disks;
        handover->disks.count = 0;
    }
    return copy_disks(&handover->disks, &run->disks, err) &&
           (!run->workspace.binding ||
            workspace_open(run, run->disks.items[0].fd, workspace->fd, &workspace->size, err));
}

/* A task. */
static bool hold_layers(struct run *run, void *files, struct error *err)
{
    struct fork_handover *handover = run->request->fork;

    for (size_t i = 0; i < handover->layers.count; i++)
        if (!layers_hold(&run->layers, handover->note.layers.names[i], &handover->layers.fds[i],
                         err))
            return false;
    return layers_load(&run->layers, &handover->note.layers, files, err);
}

bool forking_load(struct run *run, struct loaded_guest *loaded, struct error *err)
{
    struct fork_handover *handover = run->request->fork;
    const struct checkpoint_note now = guest_describe(&loaded->arena, run);
    bool is_loaded = (checkpoint_note_fits(&handover->note, &now, true, err) ||
                      error_wrap(err, "the fork's parent")) &&
                     run_await(run, hold_layers, &loaded->files, err);

    loaded->guest = handover->note.guest;
    loaded->layers = handover->note.layers;
    handover_close(handover);
    return is_loaded;
}
