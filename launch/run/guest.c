/* Brings a guest to life: by a boot, from a warm snapshot, or from a checkpoint or a parent. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "launch/run/run.h"
#include "launch/snapshot/restore.h"
#include "launch/snapshot/state.h"
#include "launch/snapshot/warm.h"
#include "verify/sealed.h"

void loaded_guest_close(struct loaded_guest *loaded)
{
    fd_close(&loaded->state);
    volume_swap_discard(&loaded->swap);
    arena_free(&loaded->arena);
}

static uint64_t volume_size(const struct run *run, const struct binding *binding)
{
    LIST_EACH (disk, &run->disks)
        if (binding->grant->kind == GRANT_VOLUME && disk->volume &&
            text_equal(disk->volume, binding->value))
            return disk->size;
    return 0;
}

struct checkpoint_note guest_describe(struct arena *arena, const struct run *run)
{
    const struct digest *image = &run->verified.image.digest;
    char path[PATH_MAX];
    struct checkpoint_note note = {
        .image = *image,
        .shape = state_shape(image, &run->monitor_plan.machine),
        .monitor = host_digest_monitor(&run->host),
        .monitor_name = run->monitor.kind->name,
        .image_path = realpath(run->request->image, path) ? arena_text(arena, path) : NULL,
        .run = run->folder.id,
        .band = run->permit.band ? run->permit.band->name : NULL,
        .has_terminal = run->request->wants_terminal,
        .limits = run->permit.limits,
        .first_disk_bytes = run->disks.items[0].size,
        .guest = run->worker.guest,
    };

    LIST_EACH (binding, &run->permit.bindings)
        *list_push(arena, &note.grants) = (struct noted_grant){
            binding->grant->name, grant_kind_name(binding->grant->kind), binding_state(binding),
            binding_shown_value(binding), volume_size(run, binding)};
    return note;
}

struct checkpoint_loading {
    struct run *run;
    const char *id;
    struct checkpoint_note now;
    bool is_rollback;
    struct loaded_guest *loaded;
    struct volume_swap *swap; /* NULL if the disks stay as they are */
};

static bool open_checkpoint(struct checkpoint_loading *loading, struct checkpoint *checkpoint,
                            struct error *err)
{
    return checkpoint_open(&loading->loaded->arena, loading->id,
                           loading->is_rollback ? &loading->run->checkpoints : NULL, checkpoint,
                           err);
}

/* A sealed_judge, which reads the disks along the way. */
static bool judge_state(void *context, int state, bool is_new, struct error *err)
{
    struct checkpoint_loading *loading = context;
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;

    return open_checkpoint(loading, &checkpoint, err) &&
           checkpoint_read_guest(&checkpoint, &loading->run->disks, loading->swap,
                                 is_new ? STATE_IS_UNPACKED : STATE_IS_COMPARED, state, err) &&
           (!is_new || fcntl(state, F_ADD_SEALS, ALL_SEALS) == 0 ||
            error_system(err, "can't seal the guest's state"));
}

/* All runs that are resumed from a kept checkpoint map one file, and each of them checks it. */
static bool hold_whole(struct checkpoint_loading *loading, struct layer_name name,
                       struct error *err)
{
    struct run *run = loading->run;
    AUTO_CLOSE int state = -1;

    return sealed_obtain(loading->is_rollback ? NULL : run->folder.path,
                         arena_printf(&loading->loaded->arena, "state-%s", loading->id),
                         machine_ram(&run->permit.limits), judge_state, loading, &state, err) &&
           layers_hold(&run->layers, name, &state, err);
}

static bool read_state(struct checkpoint_loading *loading, struct checkpoint *checkpoint,
                       struct error *err)
{
    struct run *run = loading->run;
    struct loaded_guest *loaded = loading->loaded;

    if (!run->monitor.kind->maps_state) {
        loaded->state = memfd_create("state", MFD_CLOEXEC);
        loaded->files = (struct state_files){{loaded->state}, 1, true};
        return checkpoint_read_guest(checkpoint, &run->disks, loading->swap, STATE_IS_APPENDED,
                                     loaded->state, err);
    }

    const struct layer_stack whole = {{layers_name(loading->id)}, 1};
    bool has_layers = checkpoint->note.layers.count > 0;
    loaded->layers = has_layers ? checkpoint->note.layers : whole;
    return (has_layers || layers_is_held(&run->layers, whole.names[0])
                ? checkpoint_read_guest(checkpoint, &run->disks, loading->swap, STATE_IS_SKIPPED,
                                        -1, err)
                : hold_whole(loading, whole.names[0], err)) &&
           layers_load(&run->layers, &loaded->layers, &loaded->files, err);
}

/* A task. */
static bool read_checkpoint(struct run *run, void *context, struct error *err)
{
    struct checkpoint_loading *loading = context;
    struct loaded_guest *loaded = loading->loaded;
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;

    if (!open_checkpoint(loading, &checkpoint, err))
        return false;
    loaded->is_of_other_monitor = !digest_equal(&checkpoint.note.monitor, &loading->now.monitor);
    loaded->guest = checkpoint.note.guest;
    if (!loading->is_rollback)
        loaded->cpu_features = checkpoint.note.cpu_features;
    loaded->keeps_input = checkpoint.note.ended_its_run;
    return (checkpoint_note_fits(&checkpoint.note, &loading->now,
                                 text_equal(loading->id, run->request->from), err) &&
            (!loading->swap || volume_swap_begin(&run->disks, loading->swap, err)) &&
            read_state(loading, &checkpoint, err)) ||
           error_wrap(err, "the checkpoint %s", loading->id);
}

bool guest_load(struct run *run, const char *id, struct loaded_guest *loaded, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct checkpoint_loading loading = {
        run,
        id,
        guest_describe(&arena, run),
        run->is_rolling_back,
        loaded,
        run->is_rolling_back || loaded->fills_copies ? &loaded->swap : NULL};

    return run_await(run, read_checkpoint, &loading, err);
}

static bool monitor_has_ended(const struct run *run)
{
    return run->monitor.jailed.pid == 0 ||
           poll(&(struct pollfd){run->monitor.jailed.pidfd, POLLIN, 0}, 1, 0) > 0;
}

void guest_end(struct run *run)
{
    jail_signal(&run->monitor.jailed, SIGKILL);
    run->awaits_monitors_end = true;
    run_wait_for(run, monitor_has_ended, LIMIT_NONE);
    run->awaits_monitors_end = false;
    jail_end(&run->monitor.jailed);
}

static bool start_monitor(struct run *run, enum machine_start start, struct error *err)
{
    if (run->ending.kind != ENDING_NONE)
        return error_set(err, ERROR_FAILED, "the run has ended");
    run->monitor_plan.machine.start = start;
    if (!monitor_start(&run->monitor_plan, &run->monitor, err))
        return false;
    if (run->stage < STAGE_RUNNING)
        run->marks[MARK_LAUNCHED] = clock_microseconds();
    return true;
}

/* The next monitor takes up LOADED, which stays in the host's memory for as long as it is mapped.
 */
static void use_layers(struct run *run, const struct loaded_guest *loaded)
{
    struct layer_store *store = &run->layers;
    struct stat status;

    store->mapped = loaded->layers;
    store->saved = run->monitor.kind->maps_state ? loaded->layers : (struct layer_stack){0};
    layers_prune(store);
    if (run->stage >= STAGE_RUNNING)
        return;
    store->first = store->saved;
    run->ceilings.mapped_bytes = 0;
    for (size_t i = 0; i < store->first.count; i++)
        if (fstat(loaded->files.fds[i], &status) == 0)
            run->ceilings.mapped_bytes += (uint64_t)status.st_size;
}

/* A task. */
static bool restore_state(struct run *run, void *files, struct error *err)
{
    bool is_warm = run->monitor_plan.machine.start == MACHINE_IS_WARM;

    return state_restore(&run->monitor, is_warm ? STATE_WITHOUT_LOW_MEMORY : STATE_WHOLE, files,
                         err);
}

/* A task. */
static bool check_processor(struct run *run, void *needed, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings offered;

    return (run->monitor.kind->list_features(&arena, &run->monitor.control,
                                             run->monitor_plan.machine.emulate, &offered, err) &&
            checkpoint_features_fit(needed, &offered, err)) ||
           error_wrap(err, "the checkpoint %s", run->request->from);
}

bool guest_restore(struct run *run, struct loaded_guest *loaded, struct error *err)
{
    guest_end(run);
    monitor_close(&run->monitor);
    run->is_rolling_back = false;
    use_layers(run, loaded);
    if (!start_monitor(run, MACHINE_IS_RESTORED, err) ||
        (loaded->cpu_features.count &&
         !run_await(run, check_processor, &loaded->cpu_features, err)))
        return false;
    if (!run_await(run, restore_state, &loaded->files, err))
        return loaded->is_of_other_monitor &&
               error_help(err, "the checkpoint was made with another version of %s",
                          run->monitor.kind->title);
    run->layers.mapped = run->layers.saved;
    layers_prune(&run->layers);
    run->disk_usage.counts = (struct disk_counts){0};
    worker_attach(run, WORKER_TAKE_FROZEN, &loaded->guest);
    return true;
}

/* A task. */
static bool read_warm(struct run *run, void *start, struct error *err)
{
    return warm_load(&run->verified.image.digest, &run->monitor_plan.machine, run->folder.path,
                     start, err);
}

static bool start_warm(struct run *run, struct error *err)
{
    AUTO_LOADED_GUEST struct loaded_guest loaded = LOADED_GUEST_INIT;
    struct warm_start start = {.memory = -1, .state = -1};
    bool is_read = run_await(run, read_warm, &start, err);
    AUTO_CLOSE int memory = start.memory;

    loaded.state = start.state;
    loaded.layers = (struct layer_stack){{layers_name(NULL)}, 1};
    loaded.files = (struct state_files){{start.memory}, 1, false};
    if (!is_read || !layers_hold(&run->layers, loaded.layers.names[0], &memory, err))
        return false;
    if (!run->monitor.kind->maps_state) {
        if ((run->monitor.memory_fd = fcntl(start.memory, F_DUPFD_CLOEXEC, 0)) < 0)
            return error_system(err, "can't share the guest's memory");
        loaded.files = (struct state_files){{start.state}, 1, true};
    }
    use_layers(run, &loaded);
    if (!start_monitor(run, MACHINE_IS_WARM, err) ||
        !run_await(run, restore_state, &loaded.files, err))
        return false;
    worker_attach(run, WORKER_TAKE_READY, &start.guest);
    run->stage = STAGE_READY;
    return true;
}

bool guest_start(struct run *run, struct error *err)
{
    /* A snapshot that is absent, stale or damaged, or that the monitor won't take, means a boot. */
    run->is_warm = !run->request->is_cold && start_warm(run, err);
    if (run->is_warm)
        return true;
    monitor_close(&run->monitor);
    use_layers(run, &(struct loaded_guest)LOADED_GUEST_INIT);
    if (!start_monitor(run, MACHINE_BOOTS, err))
        return false;
    worker_attach(run, WORKER_AWAIT_BOOT, &(struct guest_state){0});
    run->stage = STAGE_BOOTING;
    run->deadlines.boot = run->awake_ms + RUN_BOOT_MS;
    return true;
}
