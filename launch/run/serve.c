/* The launcher's one loop: passes bytes, signals and requests until the run has an ending. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/control/control.h"
#include "launch/run/run.h"

/* A boot takes under a second. This leaves room for a sliver of a CPU on a crowded host. */
#define BOOT_MS 60000

/* How long an application may outlive its stdout, to notice that and tidy up. */
#define CLOSED_GRACE_MS 2000

/* Init answers at once, unless its guest is thrashing or hostile. Nothing else is served meanwhile.
 */
#define FREEZE_MS 10000
#define FREEZE_POLL_MS 10

#define DISK_SAMPLE_MS 1000

enum { WATCH_WIRE = WIRE_STREAMS, WATCH_CONSOLE, WATCH_SIGNAL, WATCH_CONTROL, WATCH_GATE, WATCHES };

/* When each of these ends the run, by clock_milliseconds(); LIMIT_NONE for never. */
struct deadlines {
    uint64_t boot, time, stop, closed;
};

struct loop {
    struct run *run;
    struct deadlines deadlines;
    uint64_t next_sample;
    bool is_over; /* even if output is still waiting */
};

/* Ends the guest, whose output may yet be passed on. The first cause stands. ERR may be NULL. */
static void end(struct run *run, enum ending_kind kind, int status, const char *limit,
                const struct error *err)
{
    if (run->ending.kind != ENDING_NONE)
        return;
    run->ending = (struct ending){kind, status, limit, err ? *err : (struct error){0}};
    run->marks[MARK_ENDED] = clock_microseconds();
    if (run->session.phase == PHASE_ENDED && run->data.disks.count)
        monitor_sample_disks(&run->monitor, &run->permit.limits);
    jail_end(&run->monitor.jailed);
    monitor_read_console(&run->monitor);
}

/* Ends the run now. The application's own status can't stand if some of its output is lost. */
static void cut_short(struct loop *loop, enum ending_kind kind, int status, const char *limit,
                      const struct error *err)
{
    if (loop->run->ending.kind <= ENDING_SIGNAL)
        loop->run->ending.kind = ENDING_NONE;
    end(loop->run, kind, status, limit, err);
    loop->is_over = true;
}

static void take_report(struct run *run)
{
    static const struct {
        enum ending_kind kind;
        int status;
        bool adds_code;
    } endings[WIRE_EXIT_KINDS] = {
        [WIRE_EXIT_STATUS] = {ENDING_EXIT, 0, true},
        [WIRE_EXIT_SIGNAL] = {ENDING_SIGNAL, RUN_STATUS_SIGNAL, true},
        [WIRE_EXIT_NOT_FOUND] = {ENDING_NOT_RUN, RUN_STATUS_NOT_FOUND, false},
        [WIRE_EXIT_NOT_RUNNING] = {ENDING_NOT_RUN, RUN_STATUS_NOT_RUNNING, false},
        [WIRE_EXIT_FAILED] = {ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, false},
    };
    const struct report *report = &run->session.report;
    uint32_t kind = report->exit.kind;
    struct error reason;

    error_set(&reason, ERROR_FAILED, "the guest says: %s", text_printable(report->reason).s);
    if (endings[kind].adds_code)
        end(run, endings[kind].kind, endings[kind].status + (int)report->exit.code, NULL, NULL);
    else
        end(run, endings[kind].kind, endings[kind].status, NULL, &reason);
}

static void start_application(struct loop *loop)
{
    struct run *run = loop->run;
    const struct limits *limits = &run->permit.limits;
    struct wire_start start = {.scratch = limits->scratch, .layout = run->stdio.layout};
    uint64_t now = clock_milliseconds();

    run->marks[MARK_READY] = clock_microseconds();
    loop->deadlines.boot = LIMIT_NONE;
    loop->deadlines.time = limits->time_ms == LIMIT_NONE ? LIMIT_NONE : now + limits->time_ms;
    loop->next_sample = run->data.disks.count ? now : LIMIT_NONE;
    if (start.layout == WIRE_LAYOUT_TERMINAL)
        start.terminal = stdio_terminal_size();
    stdio_make_raw(&run->stdio);

    struct error err;
    if (!network_attach(&run->network, &err))
        end(run, ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, &err);
    else if (run->request->from)
        session_reset(&run->session, true);
    else
        session_start(&run->session, &run->setup, start, run->permit.plan->workdir);
}

static void serve_wire(struct loop *loop)
{
    struct run *run = loop->run;
    struct session *session = &run->session;
    struct error err;

    wire_receive(&session->wire);
    if (!session_advance(session, &err)) {
        end(run, session->exceeded ? ENDING_LIMIT : ENDING_GUEST_FAILURE, RUN_STATUS_FAILED,
            session->exceeded, &err);
    } else if (session->phase == PHASE_READY) {
        if (!run->request->is_cold && !snapshot_save(run, "warm-save", &err))
            message_warning("the next run will boot too: can't save a snapshot: %s", err.message);
        start_application(loop);
    } else if (session->phase == PHASE_ENDED) {
        take_report(run);
    } else if (session->wire.is_closed) {
        error_set(&err, ERROR_FAILED, "the guest stopped %s",
                  session->phase == PHASE_BOOTING ? "while it booted" : "without a word");
        end(run, ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, NULL, &err);
    }
}

static bool is_running(const struct run *run)
{
    return run->session.phase == PHASE_RUNNING && run->ending.kind == ENDING_NONE;
}

/* Once this has worked, both directions of the wire are empty. session_reset() must follow. */
static bool freeze(struct loop *loop, struct error *err)
{
    struct session *session = &loop->run->session;
    uint64_t deadline = SMALLER(clock_milliseconds() + FREEZE_MS, loop->deadlines.time);

    session->freezes++;
    wire_send(&session->wire, WIRE_FREEZE, 0, NULL, 0, NULL);
    while (session->freezes && is_running(loop->run) && clock_milliseconds() < deadline) {
        wire_flush(&session->wire);
        poll(&(struct pollfd){session->wire.fd, POLLIN, 0}, 1, FREEZE_POLL_MS);
        serve_wire(loop);
    }
    return (!session->freezes && is_running(loop->run)) ||
           error_set(err, ERROR_FAILED, "the guest has ended, or does not answer");
}

/* VERB is also the chore's name. */
static bool checkpoint(struct loop *loop, const char *verb, struct error *err)
{
    bool is_saved = freeze(loop, err) && snapshot_save(loop->run, verb, err);

    if (is_saved && text_equal(verb, "checkpoint-stop"))
        end(loop->run, ENDING_STOPPED, RUN_STATUS_SIGNAL + SIGKILL, NULL, NULL);
    session_reset(&loop->run->session, false);
    return is_saved;
}

static void signal_monitor(const struct run *run, int number)
{
    if (run->ending.kind == ENDING_NONE && run->monitor.jailed.pid > 0)
        kill(run->monitor.jailed.pid, number);
}

/* The guest waits, and is only replaced once all of the checkpoint has been checked. */
static bool roll_back(struct loop *loop, struct error *err)
{
    struct run *run = loop->run;

    signal_monitor(run, SIGSTOP);
    if (!snapshot_load(run, "rollback", err)) {
        fd_close(&run->state_fd);
        signal_monitor(run, SIGCONT);
        return false;
    }
    if (!data_reopen_volumes(&run->data, err) || !run_launch(run, MACHINE_IS_RESTORED, err) ||
        !network_attach(&run->network, err)) {
        end(run, ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, err);
        return false;
    }
    session_reset(&run->session, true);
    if (run->stdio.sinks[WIRE_STDERR].fd < 0)
        wire_send(&run->session.wire, WIRE_CLOSE, WIRE_STDERR, NULL, 0, NULL);
    return true;
}

static bool serve_snapshot(struct loop *loop, const struct control_request *request,
                           struct error *err)
{
    struct run *run = loop->run;
    bool is_rollback = text_equal(request->verb, "rollback");

    if (!is_running(run))
        return error_set(err, ERROR_FAILED, "the application has not started, or has ended");
    run->checkpoint = is_rollback ? arena_text(run->arena, request->argument)
                                  : arena_printf(run->arena, "%s-%08x", run->network.lineage,
                                                 randombytes_random());
    json_put_text(audit_begin(&run->audit, request->verb), "id", run->checkpoint);
    if (!audit_commit(&run->audit, err))
        return false;
    if (is_rollback ? roll_back(loop, err) : checkpoint(loop, request->verb, err))
        return true;
    json_put_text(audit_begin(&run->audit, "not-done"), "cause", err->message);
    return audit_commit(&run->audit, err) && error_failure();
}

/* False if there is no application to take it, yet or any more. */
static bool pass_signal(struct run *run, unsigned number, bool is_for_group)
{
    if (run->session.phase < PHASE_RUNNING || run->ending.kind != ENDING_NONE)
        return false;
    wire_send(&run->session.wire, WIRE_SIGNAL, number, &(uint8_t){is_for_group}, 1, NULL);
    return true;
}

/* A guest must not run on while nobody keeps its limits. */
static void suspend(struct run *run)
{
    bool was_raw = run->stdio.is_raw;

    stdio_restore(&run->stdio);
    signal_monitor(run, SIGSTOP);
    raise(SIGSTOP);
    signal_monitor(run, SIGCONT);
    if (was_raw)
        stdio_make_raw(&run->stdio);
}

static void serve_signal(struct loop *loop)
{
    struct run *run = loop->run;
    struct signalfd_siginfo info;

    if (read(run->signal_fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGTSTP) {
        suspend(run);
    } else if (info.ssi_signo == SIGWINCH || info.ssi_signo == SIGCONT) {
        struct wire_terminal size = stdio_terminal_size();
        if (run->stdio.layout == WIRE_LAYOUT_TERMINAL && run->session.phase == PHASE_RUNNING)
            wire_send(&run->session.wire, WIRE_RESIZE, 0, &size, sizeof size, NULL);
    } else if (!pass_signal(run, info.ssi_signo, info.ssi_code == SI_KERNEL)) {
        /* SI_KERNEL means a key on the terminal, which a whole process group would get. */
        cut_short(loop, ENDING_STOPPED, RUN_STATUS_SIGNAL + (int)info.ssi_signo, NULL, NULL);
    }
}

static bool stop(struct loop *loop, const char *argument, struct error *err)
{
    struct run *run = loop->run;
    uint64_t grace = 0;

    if (!text_to_number(argument, &grace) || grace > UNITS_MAX)
        return error_set(err, ERROR_USAGE, "stop needs a number of milliseconds");
    json_put_number(audit_begin(&run->audit, "stop"), "grace_ms", grace);
    if (!audit_commit(&run->audit, err))
        return false;
    uint64_t deadline = clock_milliseconds() + (pass_signal(run, SIGTERM, false) ? grace : 0);
    loop->deadlines.stop = SMALLER(loop->deadlines.stop, deadline);
    return true;
}

static bool obey(struct loop *loop, const struct control_request *request, struct error *err)
{
    struct network *network = &loop->run->network;

    if (text_equal(request->verb, "stop"))
        return stop(loop, request->argument, err);
    if (text_equal(request->verb, "rollback") || text_starts_with(request->verb, "checkpoint"))
        return serve_snapshot(loop, request, err);
    if (text_equal(request->verb, "revoke"))
        return network_revoke(network, request->argument, err);
    if (text_equal(request->verb, "band"))
        return network_band(network, request->argument, err);
    return error_set(err, ERROR_USAGE, "a run can't be asked to \"%s\"",
                     text_printable(request->verb).s);
}

static void serve_control(struct loop *loop)
{
    AUTO_ARENA struct arena arena = {0};
    const struct run *run = loop->run;
    struct run_status status = {run->permit.plan->name, run->verified.image.digest,
                                run->permit.band ? run->permit.band->name : NULL};
    struct control_request request;
    struct error err;

    if (!control_accept(&arena, run->control_fd, &request))
        return;
    if (text_equal(request.verb, "status"))
        control_answer_status(&request, &run->folder, &status, &run->ceilings);
    else if (obey(loop, &request, &err))
        control_answer(&request,
                       text_starts_with(request.verb, "checkpoint") ? run->checkpoint : NULL);
    else
        control_refuse(&request, &err);
}

static void keep_time(struct loop *loop)
{
    struct run *run = loop->run;
    struct deadlines *deadlines = &loop->deadlines;
    uint64_t now = clock_milliseconds();
    struct error err;

    if (run->stdio.sinks[WIRE_STDOUT].fd < 0)
        deadlines->closed = SMALLER(deadlines->closed, now + CLOSED_GRACE_MS);
    if (now >= deadlines->time) {
        error_set(&err, ERROR_FAILED, "the run reached its time limit of %s",
                  units_duration(run->permit.limits.time_ms).s);
        cut_short(loop, ENDING_LIMIT, RUN_STATUS_TIME, "time", &err);
    } else if (now >= deadlines->boot) {
        error_set(&err, ERROR_FAILED, "the guest did not boot in %s", units_duration(BOOT_MS).s);
        cut_short(loop, ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, NULL, &err);
    } else if (now >= deadlines->stop) {
        cut_short(loop, ENDING_STOPPED, RUN_STATUS_SIGNAL + SIGKILL, NULL, NULL);
    } else if (now >= deadlines->closed) {
        cut_short(loop, ENDING_STDOUT_CLOSED, RUN_STATUS_SIGNAL + SIGPIPE, NULL, NULL);
    } else if (now >= loop->next_sample) {
        monitor_sample_disks(&run->monitor, &run->permit.limits);
        loop->next_sample = run->ending.kind == ENDING_NONE ? now + DISK_SAMPLE_MS : LIMIT_NONE;
    }
}

static int time_to_wait(const struct loop *loop)
{
    const struct deadlines *deadlines = &loop->deadlines;
    uint64_t next = SMALLER(SMALLER(deadlines->boot, deadlines->time),
                            SMALLER(deadlines->stop, deadlines->closed));
    uint64_t now = clock_milliseconds();

    next = SMALLER(next, loop->next_sample);
    return next <= now ? 0 : (int)SMALLER(next - now, INT_MAX);
}

static bool serve_once(struct loop *loop, struct error *err)
{
    struct run *run = loop->run;
    struct wire *wire = &run->session.wire;
    bool is_live = run->ending.kind == ENDING_NONE;

    wire_flush(wire);
    struct pollfd watches[WATCHES] = {
        [WATCH_WIRE] = {is_live ? wire->fd : -1, wire->queue.size ? POLLIN | POLLOUT : POLLIN, 0},
        [WATCH_CONSOLE] = {run->monitor.console_fd, POLLIN, 0},
        [WATCH_SIGNAL] = {run->signal_fd, POLLIN, 0},
        [WATCH_CONTROL] = {run->control_fd, POLLIN, 0},
        [WATCH_GATE] = {run->network.gate ? run->network.events_fd : -1, POLLIN, 0},
    };
    stdio_watch(&run->stdio, &run->session, watches);
    if (!is_live) {
        watches[WIRE_STDIN].fd = -1;
        loop->is_over = watches[WIRE_STDOUT].fd < 0 && watches[WIRE_STDERR].fd < 0;
    }
    if (!loop->is_over)
        keep_time(loop);
    if (loop->is_over)
        return true;
    if (poll(watches, WATCHES, time_to_wait(loop)) < 0)
        return errno == EINTR || error_system(err, "can't wait for the guest");

    if (!stdio_serve(&run->stdio, &run->session, watches, err) ||
        (watches[WATCH_GATE].revents && !network_serve(&run->network, err)))
        return false;
    if (watches[WATCH_CONSOLE].revents)
        monitor_read_console(&run->monitor);
    if (watches[WATCH_WIRE].revents & ~POLLOUT)
        serve_wire(loop);
    if (watches[WATCH_SIGNAL].revents)
        serve_signal(loop);
    if (watches[WATCH_CONTROL].revents)
        serve_control(loop);
    return true;
}

void run_serve(struct run *run)
{
    struct loop loop = {
        .run = run,
        .deadlines = {clock_milliseconds() + BOOT_MS, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE},
        .next_sample = LIMIT_NONE,
    };
    struct error err;

    /* A restored guest waits as it was saved: ready, or frozen. */
    if (run->is_warm || run->request->from)
        start_application(&loop);
    while (!loop.is_over)
        if (!serve_once(&loop, &err))
            cut_short(&loop, ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, &err);
    stdio_restore(&run->stdio);
}
