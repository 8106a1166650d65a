/* Brings a guest to life: by a boot, from a warm snapshot, or from a checkpoint. */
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
    fd_close(&loaded->claim);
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
    const char *id;
    struct checkpoint_note now;
    bool is_rollback;
    struct loaded_guest *loaded;
};

/* A state that is mapped stays in the host's memory for as long as its guest does. */
static bool keep_state(const struct run *run, struct loaded_guest *loaded, struct error *err)
{
    if (fcntl(loaded->state, F_ADD_SEALS, ALL_SEALS) < 0)
        return error_system(err, "can't seal the guest's state");
    return ceilings_admit_copy(&run->policy, &run->ceilings, loaded->state, &loaded->claim, err);
}

/* A task. */
static bool read_checkpoint(struct run *run, void *context, struct error *err)
{
    const struct checkpoint_loading *loading = context;
    struct loaded_guest *loaded = loading->loaded;
    struct volume_swap *swap = loading->is_rollback || loaded->fills_copies ? &loaded->swap : NULL;
    bool is_mapped = run->monitor.kind->maps_state;
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;

    if (!checkpoint_open(&loaded->arena, loading->id,
                         loading->is_rollback ? &run->checkpoints : NULL, &checkpoint, err))
        return false;
    loaded->is_of_other_monitor = !digest_equal(&checkpoint.note.monitor, &loading->now.monitor);
    loaded->guest = checkpoint.note.guest;
    if (!loading->is_rollback)
        loaded->cpu_features = checkpoint.note.cpu_features;
    loaded->keeps_input = checkpoint.note.ended_its_run;
    loaded->state = memfd_create("state", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return (checkpoint_note_fits(&checkpoint.note, &loading->now,
                                 text_equal(loading->id, run->request->from), err) &&
            (!swap || volume_swap_begin(&run->disks, swap, err)) &&
            checkpoint_read_guest(&checkpoint, &run->disks, swap, loaded->state, is_mapped, err) &&
            (!is_mapped || keep_state(run, loaded, err))) ||
           error_wrap(err, "the checkpoint %s", loading->id);
}

bool guest_load(struct run *run, const char *id, struct loaded_guest *loaded, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct checkpoint_loading loading = {id, guest_describe(&arena, run), run->is_rolling_back,
                                         loaded};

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
    struct stat mapped = {0};

    if (run->ending.kind != ENDING_NONE)
        return error_set(err, ERROR_FAILED, "the run has ended");
    run->monitor_plan.machine.start = start;
    if (!monitor_start(&run->monitor_plan, &run->monitor, err))
        return false;
    if (run->stage >= STAGE_RUNNING)
        return true;
    run->marks[MARK_LAUNCHED] = clock_microseconds();
    if (run->monitor.kind->maps_state)
        fstat(run->monitor.memory_fd, &mapped);
    run->ceilings.mapped_bytes = (uint64_t)mapped.st_size;
    return true;
}

/* A task. */
static bool restore_state(struct run *run, void *state, struct error *err)
{
    bool is_warm = run->monitor_plan.machine.start == MACHINE_IS_WARM;

    return state_restore(&run->monitor, is_warm ? STATE_WITHOUT_LOW_MEMORY : STATE_WHOLE,
                         *(int *)state, err);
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
    fd_close(&run->ceilings.later_claim);
    run->ceilings.later_claim = take_fd(&loaded->claim);
    if (run->monitor.kind->maps_state)
        run->monitor.memory_fd = take_fd(&loaded->state);
    if (!start_monitor(run, MACHINE_IS_RESTORED, err) ||
        (loaded->cpu_features.count &&
         !run_await(run, check_processor, &loaded->cpu_features, err)))
        return false;
    if (!run_await(run, restore_state, &loaded->state, err))
        return loaded->is_of_other_monitor &&
               error_help(err, "the checkpoint was made with another version of %s",
                          run->monitor.kind->title);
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
    struct warm_start start = {.memory = -1, .state = -1};
    bool is_read = run_await(run, read_warm, &start, err);
    AUTO_CLOSE int state = start.state;

    run->monitor.memory_fd = start.memory;
    if (!is_read ||
        !ceilings_admit_copy(&run->policy, &run->ceilings, start.memory, &run->ceilings.later_claim,
                             err) ||
        !start_monitor(run, MACHINE_IS_WARM, err) || !run_await(run, restore_state, &state, err))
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
    if (!start_monitor(run, MACHINE_BOOTS, err))
        return false;
    worker_attach(run, WORKER_AWAIT_BOOT, &(struct guest_state){0});
    run->stage = STAGE_BOOTING;
    run->deadlines.boot = run->awake_ms + RUN_BOOT_MS;
    return true;
}
