/* From a guest that is ready to its end: starts the application, and does what takes a task. */
#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sink.h"
#include "base/text.h"
#include "launch/run/run.h"

#define DISK_SAMPLE_MS 1000

/* The figures only inform: the limit holds whether or not the monitor gives them. */
#define SAMPLE_PATIENCE_SECONDS 1

/* The last ones tell whether the host failed a write, so they are worth a longer wait. */
#define LAST_SAMPLE_PATIENCE_SECONDS 5

struct disk_sample {
    unsigned patience_seconds;
    struct disk_counts counts;
};

static bool count_disks(struct run *run, void *context, struct error *err)
{
    struct disk_sample *sample = context;

    return run->monitor.kind->count_disks(&run->monitor.control, sample->patience_seconds,
                                          &sample->counts, err);
}

static void sample_disks(struct run *run, bool is_last)
{
    struct disk_sample sample = {is_last ? LAST_SAMPLE_PATIENCE_SECONDS : SAMPLE_PATIENCE_SECONDS,
                                 {0}};
    struct error ignored;

    if (run_await(run, count_disks, &sample, &ignored))
        disk_usage_update(&run->disk_usage, &sample.counts, clock_milliseconds(),
                          &run->permit.limits);
}

/* An executor has no use for stdout, so whoever drives it reads the run's id there. */
static bool announce(struct run *run, struct error *err)
{
    AUTO_BUFFER struct buffer line = {0};

    if (run->detached.path)
        return detach_announce(&run->detached, &run->folder, err);
    run->has_driver = run->permit.plan->has_executor;
    if (!run->has_driver)
        return true;

    const struct sink out = sink_open(STDOUT_FILENO);
    buffer_printf(&line, "%s\n", run->folder.id);
    return sink_write(&out, buffer_bytes(&line)) > 0 ||
           error_system(err, "can't print the run's id");
}

/* A task. Whatever the run goes on to do, no power cut takes the record of its start and grants. */
static bool sync_record(struct run *run, void *unused, struct error *err)
{
    (void)unused;
    return audit_sync(run->folder.label, err);
}

static bool has_booted(const struct run *run)
{
    return run->monitor_plan.machine.start == MACHINE_BOOTS;
}

/* A guest that is restored has preloaded already. */
static bool preloads_in_this_run(const struct run *run)
{
    return has_booted(run) && run->worker.preloaded_size > 0;
}

/* The gate gets its link only now, so that no warm snapshot can hold what a guest fetched. */
static void start_application(struct run *run)
{
    struct error err;

    if (!announce(run, &err)) {
        run_fail(run, &err);
        return;
    }
    run->stage = STAGE_RUNNING;
    run->marks[MARK_READY] = clock_microseconds();
    run->disk_usage.sampled_at = clock_milliseconds();
    if (!preloads_in_this_run(run))
        grace_set_time_limit(run);
    if (run->request->wants_terminal)
        terminal_make_raw(&run->terminal);
    gate_client_attach(&run->gate, take_fd(&run->monitor.link_fd));
    if (run->request->fork)
        worker_instruct(run, (struct worker_instruction){.verb = WORKER_RESET_FORK});
    else if (run->request->from)
        worker_instruct(run, (struct worker_instruction){WORKER_RESET, .number = run->first_reset});
    else
        worker_instruct(run, (struct worker_instruction){WORKER_START,
                                                         .number = run->worker.preloaded_size,
                                                         .terminal = terminal_size()});
}

static bool goes_on(const struct run *run)
{
    return run->ending.kind == ENDING_NONE;
}

static void await_guest(struct run *run)
{
    while (goes_on(run) && run->stage == STAGE_BOOTING)
        run_take_turn(run, -1);
}

/* That is the image's own code, and may take long. So it counts against `time`, as the boot does
 * not. */
static void preload(struct run *run)
{
    struct error err;

    if (!(run->worker.guest.wire_features & WIRE_FEATURE_PRELOAD)) {
        error_set(&err, ERROR_FAILED, "the image's init can't preload");
        run_end(run, (struct ending){ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, NULL, err});
        return;
    }
    run->stage = STAGE_BOOTING;
    grace_set_time_limit(run);
    worker_instruct(
        run, (struct worker_instruction){WORKER_PRELOAD, .number = run->worker.preloaded_size});
    await_guest(run);
}

static void serve_queued(struct run *run, struct control_call *call)
{
    if (text_equal(call->verb, "changes"))
        change_report_serve(run, call);
    else if (text_equal(call->verb, "fork"))
        forking_serve(run, call);
    else
        snapshots_serve(run, call);
}

void run_serve(struct run *run)
{
    struct control_call call;
    uint64_t next_sample = LIMIT_NONE;
    struct error err;

    await_guest(run);
    if (goes_on(run) && preloads_in_this_run(run))
        preload(run);
    if (goes_on(run) && has_booted(run) && !run->request->is_cold)
        snapshots_save_warm(run);
    if (goes_on(run) && !run_await(run, sync_record, NULL, &err) && goes_on(run))
        run_fail(run, &err);
    if (goes_on(run))
        start_application(run);
    malloc_trim(0);
    if (run->disks.count > 0)
        next_sample = clock_milliseconds() + DISK_SAMPLE_MS;

    while (goes_on(run)) {
        uint64_t now = clock_milliseconds();

        if (run->is_suspended) {
            run_take_turn(run, -1);
        } else if (now >= next_sample) {
            sample_disks(run, false);
            interim_report_refresh(run);
            next_sample = clock_milliseconds() + DISK_SAMPLE_MS;
        } else if (requests_take_queued(run, &call)) {
            serve_queued(run, &call);
        } else {
            run_take_turn(run, next_sample == LIMIT_NONE ? -1 : (int)(next_sample - now));
        }
    }
    if (run->worker.has_exit && run->disks.count > 0)
        sample_disks(run, true);
}
