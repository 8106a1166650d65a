/*
 * A run that its caller does not wait for. What it prints is kept, with its status, in a folder of
 * $XDG_STATE_HOME/hutch/detached that has its label, and that its supervisor keeps locked.
 */
#pragma once

#include <sys/types.h>

#include "launch/run/folder.h"

#define DETACHED_FOLDER "detached"
#define DETACHED_STDOUT "stdout"
#define DETACHED_STDERR "stderr"
#define DETACHED_STATUS "status-1" /* in decimal; a supervisor that died has left it empty */

/* Starts as {0}, and stays so in a run that is not detached. */
struct detached {
    const char *path;
    int folder;
    int caller; /* a pipe, until the run has started; then -1 */
};

/* The same run, as its caller has it until it has started. */
struct detaching {
    const char *path;
    pid_t pid;
    int pipe;
};

/* Forks. The child is the supervisor, and returns with `path` set in DETACHED_OUT. */
MUST_USE bool detach_begin(struct arena *arena, struct detached *detached_out,
                           struct detaching *detaching_out, struct error *err);

/* Until this, the supervisor has its caller's stdin, from which a value may be bound. */
MUST_USE bool detach_leave_stdin(const struct detached *detached, struct error *err);

struct detach_outcome {
    const char *id;   /* NULL if the run has failed */
    const char *said; /* so far, for stderr */
    int status;
};

/* In the caller's process: returns once the application runs, or the run has failed. */
MUST_USE bool detach_await(struct arena *arena, const struct detaching *detaching,
                           struct detach_outcome *outcome_out, struct error *err);

/* Lets the caller return, with the run's id and what was said so far. Fails if it has gone. */
MUST_USE bool detach_announce(struct detached *detached, const struct run_folder *run,
                              struct error *err);

void detach_conclude(const struct detached *detached, int status);
