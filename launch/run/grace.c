/* Ends a run at a limit or a forced stop, without losing the work that its guest has done. */
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "launch/run/run.h"

/* The application has this part of the grace to take notice of TERM. The rest is for saving. */
#define TERM_DIVISOR 4

/* Where the policy's cap on time leaves no room, the grace is at most this part of that cap. */
#define CAP_DIVISOR 10

static uint64_t after(uint64_t now, uint64_t span)
{
    return span == LIMIT_NONE ? LIMIT_NONE : now + span;
}

void grace_set_time_limit(struct run *run)
{
    uint64_t now = clock_milliseconds();
    uint64_t cap = run->policy.run_caps.time_ms;
    uint64_t time = run->permit.limits.time_ms;

    if (cap != LIMIT_NONE)
        time = SMALLER(time, cap - SMALLER(run->permit.grace_ms, cap / CAP_DIVISOR));
    run->deadlines.time = after(now, time);
    run->deadlines.end = after(now, cap);
    if (run->request->fork) {
        run->deadlines.time = SMALLER(run->deadlines.time, run->request->fork->time);
        run->deadlines.end = SMALLER(run->deadlines.end, run->request->fork->end);
    }
    run_set_alarm(run);
}

void grace_begin(struct run *run, struct ending cause)
{
    struct deadlines *deadlines = &run->deadlines;
    uint64_t now = clock_milliseconds();

    if (run->stage < STAGE_RUNNING || run->ending.kind != ENDING_NONE ||
        run->permit.grace_ms == 0) {
        run_cut_short(run, cause);
        return;
    }
    if (run->grace.cause.kind != ENDING_NONE)
        return;
    calls_cut(run, &cause);
    ties_end_forks(run);
    run->grace = (struct grace){cause, !run->worker.is_over};
    deadlines->end = SMALLER(deadlines->end, now + run->permit.grace_ms);
    deadlines->kill = now;

    /* `stop` has sent TERM long since. */
    if (cause.kind != ENDING_STOPPED) {
        deadlines->kill += (LARGER(deadlines->end, now) - now) / TERM_DIVISOR;
        worker_instruct(run, (struct worker_instruction){WORKER_SIGNAL, true, .number = SIGTERM});
    }
    gate_client_shut(&run->gate);
    run_wake(run);
    run_set_alarm(run);
}

static struct ending out_of_time(const struct run *run)
{
    struct ending ending = {ENDING_LIMIT, RUN_STATUS_TIME, "time", {0}};

    error_set(&ending.error, ERROR_FAILED, "the run reached its time limit of %s",
              units_duration(run->permit.limits.time_ms).s);
    return ending;
}

/* Each is met once, so that the alarm can move on to the next. */
static bool has_come(struct run *run, uint64_t *deadline, uint64_t now)
{
    if (now < *deadline)
        return false;
    *deadline = LIMIT_NONE;
    run_set_alarm(run);
    return true;
}

void grace_keep_deadlines(struct run *run)
{
    struct deadlines *deadlines = &run->deadlines;
    uint64_t now = clock_milliseconds();

    if (has_come(run, &deadlines->time, now))
        grace_begin(run, out_of_time(run));
    if (has_come(run, &deadlines->stop, now))
        grace_begin(run, (struct ending){ENDING_STOPPED, .status = RUN_STATUS_SIGNAL + SIGKILL});
    if (has_come(run, &deadlines->closed, run->awake_ms) && !run->worker.is_over)
        grace_begin(run,
                    (struct ending){ENDING_STDOUT_CLOSED, .status = RUN_STATUS_SIGNAL + SIGPIPE});
    if (has_come(run, &deadlines->kill, now))
        worker_instruct(run, (struct worker_instruction){.verb = WORKER_KILL});
    if (has_come(run, &deadlines->end, now))
        run_cut_short(run,
                      run->grace.cause.kind != ENDING_NONE ? run->grace.cause : out_of_time(run));
}

static const char *names_of(struct arena *arena, const struct permit *permit, enum grant_kind kind)
{
    struct strings names = {0};

    LIST_EACH (binding, &permit->bindings)
        if (binding->grant->kind == kind && binding->is_active)
            *list_push(arena, &names) = binding->grant->name;
    return names.count ? strings_join(arena, &names, ", ") : NULL;
}

const char *grace_describe_loss(struct arena *arena, const struct run *run)
{
    const char *outputs = names_of(arena, &run->permit, GRANT_OUTPUT);
    const char *volumes = names_of(arena, &run->permit, GRANT_VOLUME);
    struct strings losses = {0};

    if (run->stage < STAGE_RUNNING || run->worker.has_exit || run->is_saved)
        return NULL;
    if (outputs)
        *list_push(arena, &losses) =
            arena_printf(arena, "what it had not handed back of %s", outputs);
    if (run->workspace.binding && !run->workspace.last.is_whole)
        *list_push(arena, &losses) =
            arena_printf(arena, "the changes to %s that it had not reported",
                         run->workspace.binding->grant->name);
    if (volumes && !run->request->fork)
        *list_push(arena, &losses) = arena_printf(arena, "what it had not synced to %s", volumes);
    if (run->family.ties.count && (outputs || run->workspace.binding))
        *list_push(arena, &losses) = "what its forks had not handed back";
    return losses.count
               ? arena_printf(arena, "the guest was ended before it had finished, and lost %s",
                              strings_join(arena, &losses, ", and "))
               : NULL;
}
