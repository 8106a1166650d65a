/* Saves a run's guest, and rolls it back. */
#include <signal.h>

#include "base/message.h"
#include "base/text.h"
#include "launch/run/run.h"
#include "launch/snapshot/keep.h"
#include "launch/snapshot/save.h"
#include "launch/snapshot/warm.h"

/* Init answers at once, unless its guest is thrashing or hostile. */
#define HOLD_MS 10000

/* A task. */
static bool resume_guest(struct run *run, void *unused, struct error *err)
{
    (void)unused;
    return run->monitor.kind->resume(&run->monitor.control, err);
}

/* Whatever became of the saving. A guest that stays paused would only wait for its time limit. */
static void let_guest_go_on(struct run *run)
{
    struct error err;

    if (!run_await(run, resume_guest, NULL, &err) && !error_wrap(&err, "the guest can't go on"))
        run_end(run, (struct ending){ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, err});
}

/* A task. */
static bool write_warm(struct run *run, void *guest, struct error *err)
{
    return warm_save(&run->verified.image.digest, &run->monitor_plan.machine, &run->monitor, guest,
                     err);
}

void snapshots_save_warm(struct run *run)
{
    struct guest_state guest = run->worker.guest;
    struct error err;

    if (!run_await(run, write_warm, &guest, &err) && run->ending.kind == ENDING_NONE)
        message_warning("the next run will boot too: can't save a snapshot: %s", err.message);
    let_guest_go_on(run);
}

static bool is_held_or_over(const struct run *run)
{
    return run->worker.is_held || run->ending.kind != ENDING_NONE;
}

static bool hold_worker(struct run *run, enum worker_verb verb, struct error *err)
{
    run->worker.is_held = false;
    worker_instruct(run, (struct worker_instruction){.verb = verb});
    return (run_wait_for(run, is_held_or_over, HOLD_MS) && run->ending.kind == ENDING_NONE) ||
           error_set(err, ERROR_FAILED, "the guest has ended, or does not answer");
}

bool snapshots_freeze(struct run *run, struct error *err)
{
    return hold_worker(run, WORKER_FREEZE, err);
}

void snapshots_thaw(struct run *run, bool is_frozen)
{
    if (is_frozen) {
        run->worker.losses &= ~(uint32_t)WORKER_MAY_LOSE_INPUT;
        run->losses |= run->worker.losses;
        let_guest_go_on(run);
    }
    if (run->ending.kind == ENDING_NONE)
        worker_instruct(run,
                        (struct worker_instruction){WORKER_RESET, .number = WIRE_RESET_GOES_ON});
}

/* Otherwise the damage would be saved, and the monitor that restores it would count no failure. */
bool snapshots_pause(struct run *run, struct error *err)
{
    struct disk_counts counts = {0};

    if (!run->monitor.kind->pause(&run->monitor.control, err) ||
        (run->disks.count > 0 &&
         !run->monitor.kind->count_disks(&run->monitor.control, MONITOR_PATIENCE_SECONDS, &counts,
                                         err)))
        return false;
    return counts.failed_writes == 0 ||
           error_set(err, ERROR_FAILED,
                     "the host could not write to a volume or the workspace's disk") ||
           error_help(err,
                      "make room on the host's disk, save any workspace with `hutch changes %s "
                      "--format patch`, and roll back to an earlier checkpoint",
                      run->folder.name);
}

struct checkpoint_saving {
    const char *id;
    bool is_kept;
    struct checkpoint_note note;
};

/* A task. */
static bool write_checkpoint(struct run *run, void *context, struct error *err)
{
    struct checkpoint_saving *saving = context;
    AUTO_ARENA struct arena arena = {0};

    return (!saving->is_kept ||
            run->monitor.kind->list_features(&arena, &run->monitor.control,
                                             run->monitor_plan.machine.emulate,
                                             &saving->note.cpu_features, err)) &&
           snapshots_pause(run, err) &&
           checkpoint_save(saving->id, saving->is_kept ? NULL : &run->layers, &saving->note,
                           &run->monitor, &run->monitor_plan.machine, err);
}

/* A task. */
static bool remove_checkpoint(struct run *run, void *context, struct error *err)
{
    const struct checkpoint_saving *saving = context;

    (void)err;
    checkpoint_remove(saving->id, saving->is_kept ? NULL : &run->checkpoints);
    return true;
}

/* That waits for the disk. A run that was cut short starts no task, and has no deadline left. */
static void abandon_checkpoint(struct run *run, const char *id, bool is_kept)
{
    struct checkpoint_saving saving = {.id = id, .is_kept = is_kept};
    struct error err;

    if (!run_await(run, remove_checkpoint, &saving, &err))
        remove_checkpoint(run, &saving, &err);
}

static bool is_still_wanted(const struct run *run, const struct control_call *call,
                            struct error *err)
{
    if (run->ending.kind != ENDING_NONE)
        return error_set(err, ERROR_FAILED, "the run has ended");
    return !control_caller_is_gone(call) || error_set(err, ERROR_FAILED, "its caller has gone");
}

/* The caller may resume at once, while a slow reader still takes the last of this run's output. */
static void make_way(struct run *run)
{
    run_end(run, (struct ending){ENDING_STOPPED, .status = RUN_STATUS_SIGNAL + SIGKILL});
    run->is_saved = true;
    run->losses |= run->worker.losses;
    guest_end(run);
    LIST_EACH (disk, &run->disks)
        fd_close(&disk->fd);
    layers_close(&run->layers);
    ceilings_release(&run->ceilings);
}

static bool make_checkpoint(struct run *run, const char *id, const struct control_call *call,
                            struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    bool stops = text_equal(call->verb, "checkpoint-stop");
    bool is_frozen = snapshots_freeze(run, err);
    bool is_saved = false;

    if (is_frozen) {
        struct checkpoint_saving saving = {id, !text_equal(call->verb, "checkpoint"),
                                           guest_describe(&arena, run)};

        saving.note.ended_its_run = stops;
        is_saved = run_await(run, write_checkpoint, &saving, err);
        if (is_saved && control_caller_is_gone(call)) {
            abandon_checkpoint(run, id, saving.is_kept);
            is_saved = error_set(err, ERROR_FAILED, "its caller has gone");
        }
    }
    if (is_saved && stops)
        make_way(run);
    else
        snapshots_thaw(run, is_frozen);
    return is_saved;
}

/* A task. */
static bool write_image(struct run *run, void *id, struct error *err)
{
    return keep_image(id, &run->verified.image, err);
}

/* A grant that is revoked meanwhile is either marked beside it, or gone in its note. */
static bool keep_checkpoint(struct run *run, char *id, const struct control_call *call,
                            struct error *err)
{
    if (run_await(run, write_image, id, err) && parent_add_kept(run, id, err) &&
        make_checkpoint(run, id, call, err))
        return true;
    abandon_checkpoint(run, id, true);
    return false;
}

/* A task. */
static bool swap_volumes(struct run *run, void *swap, struct error *err)
{
    return volume_swap_commit(swap, &run->disks, err);
}

/* The guest waits, and is only replaced once all of the checkpoint has been checked. */
static bool roll_back(struct run *run, const struct control_call *call, struct error *err)
{
    AUTO_LOADED_GUEST struct loaded_guest loaded = LOADED_GUEST_INIT;

    run->is_rolling_back = hold_worker(run, WORKER_HOLD, err);
    if (run->is_rolling_back)
        jail_signal(&run->monitor.jailed, SIGSTOP);

    bool is_swapped = run->is_rolling_back && guest_load(run, call->argument, &loaded, err) &&
                      is_still_wanted(run, call, err) &&
                      run_await(run, swap_volumes, &loaded.swap, err);
    if (!is_swapped && !loaded.swap.is_decided) {
        run->is_rolling_back = false;
        jail_signal(&run->monitor.jailed, SIGCONT);
        worker_instruct(run, (struct worker_instruction){.verb = WORKER_RELEASE});
        return false;
    }
    if (!is_swapped || !guest_restore(run, &loaded, err)) {
        error_record_help(err, "any volumes are as the checkpoint has them");
        run_end(run, (struct ending){ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, *err});
        return false;
    }
    gate_client_attach(&run->gate, take_fd(&run->monitor.link_fd));
    worker_instruct(run,
                    (struct worker_instruction){WORKER_RESET, .number = WIRE_RESET_ROLLED_BACK});
    interim_report_roll_back(run);
    return true;
}

void snapshots_refuse(struct run *run, struct control_call *call, const struct error *why)
{
    struct error unrecorded;

    json_put_text(audit_begin(&run->audit, "not-done"), "cause", why->message);
    control_refuse(call, audit_commit(&run->audit, &unrecorded) ? why : &unrecorded);
}

void snapshots_serve(struct run *run, struct control_call *call)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_rollback = text_equal(call->verb, "rollback");
    char *id = is_rollback ? call->argument
                           : arena_printf(&arena, "%s-%08x", run->lineage, randombytes_random());
    struct error err;

    run->calls.is_held = true;
    json_put_text(audit_begin(&run->audit, call->verb), "id", id);
    if (!audit_commit(&run->audit, &err)) {
        control_refuse(call, &err);
    } else if (is_rollback                            ? roll_back(run, call, &err)
               : text_equal(call->verb, "checkpoint") ? make_checkpoint(run, id, call, &err)
                                                      : keep_checkpoint(run, id, call, &err)) {
        control_answer(call, is_rollback ? NULL : id,
                       is_rollback ? NULL : snapshots_explain_losses(run->worker.losses));
    } else {
        snapshots_refuse(run, call, &err);
    }
    layers_prune(&run->layers);
    run->calls.is_held = false;
}

const char *snapshots_explain_losses(uint32_t losses)
{
    static const char *const texts[] = {
        [WORKER_MAY_LOSE_OUTPUT] =
            "a checkpoint may have cut a write of the application's short; " RUN_OLD_INIT_HELP,
        [WORKER_MAY_LOSE_INPUT] =
            "`resume` will drop the stdin that the application has not read; " RUN_OLD_INIT_HELP,
        [WORKER_MAY_LOSE_OUTPUT | WORKER_MAY_LOSE_INPUT] =
            "a checkpoint may have cut a write of the application's short, and `resume` will drop "
            "the stdin that it has not read; " RUN_OLD_INIT_HELP,
    };

    return texts[losses % COUNT_OF(texts)];
}
