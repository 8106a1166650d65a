/* After the guest: ends the other processes, settles the ending, and records and reports it. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "launch/confine/oom.h"
#include "launch/run/run.h"

/* For a worker that was told to wait for no reader. It may still be syncing the outputs. */
#define WORKER_FINISH_MS 500
#define WORKER_SYNC_MS 60000

static bool worker_is_done(const struct run *run)
{
    return run->worker.fd < 0;
}

static bool worker_is_done_or_cut(const struct run *run)
{
    return worker_is_done(run) || run->cut.kind != ENDING_NONE;
}

static bool gate_is_done(const struct run *run)
{
    return run->gate.fd < 0;
}

static bool forks_are_done(const struct run *run)
{
    return ties_are_settled(&run->family);
}

static bool has_outputs(const struct run *run)
{
    LIST_EACH (binding, &run->permit.bindings)
        if (binding->grant->kind == GRANT_OUTPUT && binding->value)
            return true;
    return false;
}

/* The run's deadlines still hold while a slow reader takes the last of its output. */
static void end_processes(struct run *run)
{
    bool is_cut = run->cut.kind != ENDING_NONE;

    run->deadlines.boot = LIMIT_NONE;
    jail_signal(&run->monitor.jailed, SIGKILL);
    worker_instruct(run,
                    (struct worker_instruction){.verb = is_cut ? WORKER_FINISH : WORKER_DRAIN});
    gate_client_finish(&run->gate, !is_cut);
    guest_end(run);
    if (run->marks[MARK_LAUNCHED])
        run->usage = ceilings_measure(&run->ceilings);
    run_wait_for(run, worker_is_done_or_cut, LIMIT_NONE);
    run_wait_for(run, worker_is_done,
                 has_outputs(run) || run->workspace.binding ? WORKER_SYNC_MS : WORKER_FINISH_MS);
    run_wait_for(run, gate_is_done, LIMIT_NONE);
    fd_close(&run->worker.fd);
    jail_end(&run->worker.jailed);
    gate_client_close(&run->gate);
    terminal_restore(&run->terminal);
    run_wait_for(run, forks_are_done, LIMIT_NONE);
    parent_tell_of_end(run);
}

static struct ending failure_of_disks(const struct run *run)
{
    struct ending ending = {ENDING_HOST_FAILURE, .status = RUN_STATUS_FAILED};
    bool has_lost_outputs = run->ending.kind == ENDING_GUEST_FAILURE &&
                            run->worker.guest.wire_version == 1 && has_outputs(run);

    error_set(&ending.error, ERROR_FAILED, "the host could not write to %s%s",
              run->workspace.binding ? "the workspace's disk or a volume" : "a volume",
              has_lost_outputs ? ", and the guest then gave up its outputs" : "");
    error_record_help(&ending.error, "see whether the disk that holds the volumes is full%s",
                      has_lost_outputs ? "; " RUN_OLD_INIT_HELP : "");
    return ending;
}

/* Some endings are only known once the other processes have gone. */
static void settle(struct run *run)
{
    const struct worker_summary *summary = &run->worker.summary;
    struct ending *ending = &run->ending;
    bool is_applications = ending->kind <= ENDING_SIGNAL;
    bool is_whole = run->worker.has_summary && summary->undelivered_bytes == 0;

    if (ending->kind == ENDING_GUEST_FAILURE && run->usage.killed_for_memory) {
        *ending = (struct ending){ENDING_LIMIT, RUN_STATUS_FAILED, "memory", {0}};
        error_set(&ending->error, ERROR_FAILED, "the monitor outgrew the run's memory ceiling");
    } else if ((run->worker.has_exit || ending->kind == ENDING_GUEST_FAILURE) &&
               run->disk_usage.counts.failed_writes > 0) {
        *ending = failure_of_disks(run);
    } else if (is_applications && run->cut.kind != ENDING_NONE &&
               (!is_whole || run->cut.kind == ENDING_HOST_FAILURE)) {
        /* The application's own status can't stand if some of its output is lost. */
        *ending = run->cut;
    } else if (is_applications && output_report_count(run, OUTPUT_LOST) > 0) {
        output_report_settle(run);
    }
}

/* This comes well before the run's end, after which an engine may no longer be watching. */
static void report_oom(const struct run *run)
{
    const struct cgroup_owner owner = {run->folder.path, run->folder.id};
    struct error err;

    if (run->request->reports_oom && run->worker.summary.lacked_memory && run->ending.status != 0 &&
        !oom_count_kill(&run->own_cgroup, &owner, &err))
        message_warning("the host's cgroup does not show the lack of memory: %s", err.message);
}

static bool close_record(struct run *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct output_totals *outputs = &run->worker.summary.outputs;
    struct strings reached = result_ceilings_reached(&arena, run);

    if (!run->audit.path)
        return true;
    LIST_EACH (name, &reached) {
        json_put_text(audit_begin(&run->audit, "limit"), "limit", *name);
        if (!audit_commit(&run->audit, err))
            return false;
    }
    if (outputs->announced_entries > 0) {
        struct json_writer *json = audit_begin(&run->audit, "outputs");
        json_put_number(json, "written", outputs->written_entries);
        json_put_number(json, "written_bytes", outputs->written_bytes);
        json_put_number(json, "refused", output_report_count(run, OUTPUT_LOST));
        json_put_number(json, "renamed", output_report_count(run, OUTPUT_RENAMED));
        json_put_number(json, "left_out", output_report_count(run, OUTPUT_SPECIAL));
        if (!audit_commit(&run->audit, err))
            return false;
    }
    if (run->workspace.is_kept) {
        change_report_put(audit_begin(&run->audit, "changes"), run);
        if (!audit_commit(&run->audit, err))
            return false;
    }
    result_put_ending(audit_begin(&run->audit, "end"), run);
    return audit_commit_last(&run->audit, err);
}

/* The folder goes last, since `stop` waits for it. A task that was left may still swap volumes. */
static void let_go(struct run *run)
{
    for (size_t i = 0; !run->has_left_task && i < run->disks.count; i++)
        fd_close(&run->disks.items[i].fd);
    control_close(&run->control);
    calls_close(&run->calls);
    draft_discard(&run->result);
    if (!run->has_left_task) {
        draft_discard(&run->workspace.records);
        layers_close(&run->layers);
    }
    family_close(&run->family);
    audit_close(&run->audit);
    ceilings_release(&run->ceilings);
    run_folder_remove(&run->folder);
}

/* Otherwise the cause is known, and whatever the application missed is beside the point. */
static bool has_failed_by_itself(const struct run *run, const struct ending *ending)
{
    return (ending->kind == ENDING_EXIT || ending->kind == ENDING_SIGNAL) &&
           ending->status != RUN_STATUS_SIGNAL + SIGPIPE && !run->worker.has_signalled &&
           !run->worker.summary.lacked_memory;
}

static void explain(const struct run *run, const struct ending *ending)
{
    const struct worker_summary *summary = &run->worker.summary;
    const struct limits *limits = &run->permit.limits;
    AUTO_ARENA struct arena arena = {0};
    const char *loss = grace_describe_loss(&arena, run);

    if (run->losses)
        message_warning("%s", snapshots_explain_losses(run->losses));
    output_report_print(run);
    if (ending->error.message[0])
        error_print(&ending->error);
    if (ending->kind == ENDING_GUEST_FAILURE && summary->console[0])
        message_note("the end of the guest's console:\n%s", summary->console);
    if (loss)
        message_warning("%s", loss);
    change_report_print(run);
    if (summary->lacked_memory)
        message_note("the guest ran out of memory; its limit is %s%s", units_size(limits->memory).s,
                     ending->kind == ENDING_EXIT ? ", and it killed a child of the application"
                                                 : "");
    if (ending->status == 0)
        return;
    if (summary->hints[0] && has_failed_by_itself(run, ending))
        message_note("%s", summary->hints);
    if (result_guest_filled_scratch(run))
        message_note("the guest filled its scratch space of %s", units_size(limits->scratch).s);
}

/* Nothing that others wait for is held any more when this writes to stderr, which may be full. */
static void give_signals_back(struct run *run)
{
    struct signalfd_siginfo info;

    message_never_wait(NULL);
    while (read(run->signal_fd, &info, sizeof info) > 0 ||
           read(run->suspend_fd, &info, sizeof info) > 0)
        continue;
    signals_release();
}

int run_conclude(struct run *run)
{
    AUTO_BUFFER struct buffer unsent = {0};
    struct error of_record;
    struct error of_result;

    end_processes(run);
    settle(run);
    report_oom(run);
    change_report_keep(run);

    /* A run whose record or result is lost has failed, whatever the application did. */
    struct ending settled = run->ending;
    run->folder.awaits_record = !close_record(run, &of_record);
    if (run->folder.awaits_record)
        run->ending = (struct ending){ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, of_record};
    bool has_result = result_write(run, &unsent, &of_result);

    let_go(run);
    give_signals_back(run);
    explain(run, &settled);
    if (run->folder.awaits_record)
        error_print(&of_record);
    has_result = has_result && result_send(run, &unsent, &of_result);
    if (!has_result)
        error_print(&of_result);
    detach_conclude(&run->detached, has_result ? run->ending.status : RUN_STATUS_FAILED);
    fd_close(&run->family.parent);

    /* A shell breaks off its loop only if the command that got the Ctrl-C died of it. */
    if (run->was_interrupted && run->ending.status == RUN_STATUS_SIGNAL + SIGINT)
        raise(SIGINT);
    return has_result ? run->ending.status : RUN_STATUS_FAILED;
}
