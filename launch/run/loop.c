/* The supervisor's one loop, which never blocks: deadlines, signals, and what others say. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/signals.h"
#include "launch/run/run.h"

/* While something is waited for, a turn is this long at most, and counts for no more than twice. */
#define TURN_MS 100

/* Once a run is cut short, a task has this long to notice that its monitor has gone. */
#define TASK_FAREWELL_MS 100

enum {
    WATCH_SIGNAL,
    WATCH_SUSPEND,
    WATCH_TASK,
    WATCH_WORKER,
    WATCH_GATE,
    WATCH_MONITOR,
    WATCH_CALLER,
    WATCH_DRIVER,
    WATCH_FORKS,
    WATCH_CALLS,
    WATCH_PARENT = WATCH_CALLS + CALLS_WATCHES,
    WATCH_CONTROL,
    WATCHES = WATCH_CONTROL + CONTROL_WATCHES
};

bool run_open_loop(struct run *run, struct error *err)
{
    static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGCONT, SIGWINCH};
    struct sigevent alarm = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    static struct sink errors;

    /* Stderr can be full, and a supervisor that waited there would keep no limit. */
    errors = sink_open(STDERR_FILENO);
    message_never_wait(&errors);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCONT, SIG_DFL);
    run->signal_fd = signals_catch(caught, COUNT_OF(caught));
    run->suspend_fd = signals_catch((const int[]){SIGTSTP}, 1);
    return (run->signal_fd >= 0 && run->suspend_fd >= 0 &&
            timer_create(CLOCK_MONOTONIC, &alarm, &run->alarm) == 0) ||
           error_system(err, "can't catch signals");
}

/* The alarm's signal is SIGCONT, so the kernel itself wakes a supervisor that was stopped. */
void run_set_alarm(struct run *run)
{
    const struct deadlines *deadlines = &run->deadlines;
    uint64_t first = SMALLER(deadlines->time, deadlines->stop);
    uint64_t last = SMALLER(deadlines->kill, deadlines->end);
    uint64_t at = SMALLER(first, last);
    struct itimerspec setting = {.it_interval.tv_nsec = TURN_MS * 1000000L};

    if (at != LIMIT_NONE)
        setting.it_value = (struct timespec){(time_t)(at / 1000), (long)(at % 1000) * 1000000};
    timer_settime(run->alarm, TIMER_ABSTIME, &setting, NULL);
}

void run_end(struct run *run, struct ending ending)
{
    if (run->ending.kind != ENDING_NONE)
        return;
    calls_cut(run, &ending);
    ties_end_forks(run);
    run->ending = ending;
    run->marks[MARK_ENDED] = clock_microseconds();

    /* A guest that has said its last is asked about its disks first. */
    if (!run->worker.has_exit)
        jail_signal(&run->monitor.jailed, SIGKILL);
}

void run_cut_short(struct run *run, struct ending ending)
{
    if (run->cut.kind != ENDING_NONE)
        return;
    run->cut = ending;
    run_end(run, ending);
    jail_signal(&run->monitor.jailed, SIGKILL);
    run_wake(run);
    worker_instruct(run, (struct worker_instruction){.verb = WORKER_FINISH});
    gate_client_finish(&run->gate, false);
}

void run_fail(struct run *run, const struct error *err)
{
    run_cut_short(run, (struct ending){ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, *err});
}

void run_wake(struct run *run)
{
    run->is_suspended = false;
    jail_signal(&run->worker.jailed, SIGCONT);
    if (!run->is_rolling_back)
        jail_signal(&run->monitor.jailed, SIGCONT);
}

static bool has_application(const struct run *run)
{
    return run->stage == STAGE_RUNNING && run->ending.kind == ENDING_NONE;
}

static bool has_terminal(const struct run *run)
{
    return run->request->wants_terminal && has_application(run) && !run->is_suspended;
}

/* A job that runs in the background gets no signal when it is brought to the foreground. */
static bool awaits_terminal(const struct run *run)
{
    return has_terminal(run) && !run->terminal.is_raw && isatty(STDIN_FILENO);
}

static void take_terminal(struct run *run)
{
    terminal_make_raw(&run->terminal);
    worker_instruct(run, (struct worker_instruction){WORKER_RESIZE, .terminal = terminal_size()});
}

/* The alarm, a caller's queued signal and a fork's tie wake only the supervisor. */
static bool is_for_supervisor(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_TIMER || info->ssi_code == SI_QUEUE ||
           (info->ssi_code >= POLL_IN && info->ssi_code <= POLL_HUP);
}

static void serve_signal(struct run *run, const struct signalfd_siginfo *info)
{
    run->was_interrupted |= info->ssi_signo == SIGINT && info->ssi_code == SI_KERNEL;
    if (info->ssi_signo == SIGCONT || info->ssi_signo == SIGWINCH) {
        if (info->ssi_signo == SIGCONT && !is_for_supervisor(info))
            run_wake(run);
        if (has_terminal(run))
            take_terminal(run);
    } else if (has_application(run)) {
        /* SI_KERNEL means a key on the terminal, which a whole process group would get. */
        worker_instruct(run, (struct worker_instruction){WORKER_SIGNAL, info->ssi_code == SI_KERNEL,
                                                         .number = info->ssi_signo});
    } else {
        run_cut_short(run, (struct ending){ENDING_STOPPED,
                                           .status = RUN_STATUS_SIGNAL + (int)info->ssi_signo});
    }
}

/*
 * A SIGTSTP that is granted stays pending until it stops the supervisor. So the kernel itself
 * cancels it if a SIGCONT comes first, whereas raising a signal would discard that SIGCONT.
 */
static void consider_suspending(struct run *run)
{
    struct signalfd_siginfo refused;

    run->is_suspended = run->cut.kind == ENDING_NONE && run->grace.cause.kind == ENDING_NONE;
    while (!run->is_suspended && read(run->suspend_fd, &refused, sizeof refused) > 0)
        continue;
}

/* SIGSTOP is for a supervisor that was woken to serve a caller, or whose group is orphaned. */
static void sleep_until_continued(void)
{
    sigset_t pending, typed;

    sigemptyset(&typed);
    sigaddset(&typed, SIGTSTP);
    while (sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT)) {
        if (sigismember(&pending, SIGTSTP)) {
            sigprocmask(SIG_UNBLOCK, &typed, NULL);
            sigprocmask(SIG_BLOCK, &typed, NULL);
        } else {
            raise(SIGSTOP);
        }
    }
}

static bool is_settled(const struct run *run)
{
    return gate_client_is_settled(&run->gate) && ties_are_settled(&run->family) &&
           !parent_is_waiting(&run->family);
}

/* A guest must not run on while its supervisor sleeps. One who called is served first. */
static void suspend(struct run *run)
{
    jail_signal(&run->monitor.jailed, SIGSTOP);
    jail_signal(&run->worker.jailed, SIGSTOP);
    terminal_restore(&run->terminal);
    if (is_settled(run))
        sleep_until_continued();
}

/* No Ctrl-C reaches a detached run, which may be reading a value from its caller's terminal. */
static bool has_caller(const struct run *run)
{
    return run->detached.path && run->cut.kind == ENDING_NONE;
}

static void lose_driver(struct run *run)
{
    struct error unrecorded;

    run->has_driver = false;
    if (run->calls.cut == WORKER_CUT_NONE)
        requests_stop(run, RUN_ORPHAN_MS, &unrecorded);
}

static void keep_deadlines(struct run *run)
{
    struct error err;

    grace_keep_deadlines(run);
    if (run->awake_ms >= run->deadlines.boot) {
        error_set(&err, ERROR_FAILED, "the guest did not boot in %s",
                  units_duration(RUN_BOOT_MS).s);
        run_cut_short(run, (struct ending){ENDING_GUEST_FAILURE, RUN_STATUS_FAILED, NULL, err});
    }
}

/* The alarm ends a longer wait at the other deadlines. */
static bool counts_time(const struct run *run)
{
    return SMALLER(run->deadlines.boot, run->deadlines.closed) != LIMIT_NONE || !is_settled(run) ||
           run->control.count + run->calls.count > 0 || awaits_terminal(run);
}

void run_take_turn(struct run *run, int milliseconds)
{
    struct pollfd watches[WATCHES] = {
        [WATCH_SIGNAL] = {run->signal_fd, POLLIN, 0},
        [WATCH_SUSPEND] = {run->is_suspended ? -1 : run->suspend_fd, POLLIN, 0},
        [WATCH_TASK] = {run->task_fd, POLLIN, 0},
        [WATCH_WORKER] = {run->worker.fd, POLLIN, 0},
        [WATCH_GATE] = {run->gate.fd, POLLIN, 0},
        [WATCH_MONITOR] = {run->awaits_monitors_end ? run->monitor.jailed.pidfd : -1, POLLIN, 0},
        [WATCH_CALLER] = {has_caller(run) ? run->detached.caller : -1, 0, 0},
        [WATCH_DRIVER] = {run->has_driver ? STDOUT_FILENO : -1, 0, 0},
        [WATCH_FORKS] = {run->family.events, POLLIN, 0},
        [WATCH_PARENT] = {run->family.parent, POLLIN, 0},
    };
    struct signalfd_siginfo info;
    struct error err;

    calls_watch(run, watches + WATCH_CALLS);
    control_watch(&run->control, watches + WATCH_CONTROL);
    if (run->is_suspended && poll(watches + WATCH_PARENT, WATCHES - WATCH_PARENT, 0) == 0)
        suspend(run);
    if (counts_time(run) && (milliseconds < 0 || milliseconds > TURN_MS))
        milliseconds = TURN_MS;

    if (poll(watches, WATCHES, milliseconds) < 0 && errno != EINTR &&
        !error_system(&err, "can't wait for the guest"))
        run_fail(run, &err);
    uint64_t now = clock_milliseconds();
    uint64_t elapsed = SMALLER(now - run->turned_at, 2 * TURN_MS);
    run->turned_at = now;
    run->awake_ms += elapsed;

    if (watches[WATCH_SUSPEND].revents)
        consider_suspending(run);
    while (watches[WATCH_SIGNAL].revents && read(run->signal_fd, &info, sizeof info) == sizeof info)
        serve_signal(run, &info);
    if (awaits_terminal(run) && terminal_is_ours())
        take_terminal(run);
    if (watches[WATCH_WORKER].revents)
        worker_hear(run);
    if (!gate_client_serve(&run->gate, watches[WATCH_GATE].revents, elapsed, &err))
        run_fail(run, &err);
    ties_serve(run, watches[WATCH_FORKS].revents);
    control_serve(&run->control, run->awake_ms);
    requests_serve(run);
    calls_serve(run, watches + WATCH_CALLS);
    if (watches[WATCH_CALLER].revents && !error_set(&err, ERROR_FAILED, "its caller has gone"))
        run_fail(run, &err);
    if (watches[WATCH_DRIVER].revents)
        lose_driver(run);

    /* A fork meets the family's deadline before it hears that its parent has. */
    keep_deadlines(run);
    parent_serve(run, watches[WATCH_PARENT].revents);
}

bool run_wait_for(struct run *run, bool (*is_met)(const struct run *run), uint64_t milliseconds)
{
    for (uint64_t began = run->awake_ms; !is_met(run); run_take_turn(run, TURN_MS))
        if (run->awake_ms - began >= milliseconds)
            return false;
    return true;
}

struct task {
    struct run *run;
    run_task *work;
    void *context;
    struct error *err;
    int done;
    bool has_worked;
};

static void *perform(void *argument)
{
    struct task *task = argument;

    task->has_worked = task->work(task->run, task->context, task->err);
    eventfd_write(task->done, 1);
    return NULL;
}

static bool task_is_done(const struct run *run)
{
    return poll(&(struct pollfd){run->task_fd, POLLIN, 0}, 1, 0) > 0;
}

bool run_await(struct run *run, run_task *work, void *context, struct error *err)
{
    AUTO_CLOSE int done = eventfd(0, EFD_CLOEXEC);
    struct task task = {run, work, context, err, done, false};
    pthread_t thread;

    if (run->cut.kind != ENDING_NONE)
        return error_set(err, ERROR_FAILED, "the run has ended");
    if (done < 0 || (errno = pthread_create(&thread, NULL, perform, &task)) != 0)
        return error_system(err, "can't start a thread");
    run->task_fd = done;
    while (!task_is_done(run) && run->cut.kind == ENDING_NONE)
        run_take_turn(run, -1);
    run->has_left_task = !run_wait_for(run, task_is_done, TASK_FAREWELL_MS);
    run->task_fd = -1;
    if (run->has_left_task)
        _exit(run_conclude(run));
    pthread_join(thread, NULL);
    return task.has_worked;
}
