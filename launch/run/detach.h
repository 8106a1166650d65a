/*
 * A run that its caller does not wait for. What it prints is kept, with its status, in a folder of
 * $XDG_STATE_HOME/hutch/detached that has its label, and that its supervisor keeps locked.
 */
#pragma once

#include "launch/run/folder.h"

#define DETACHED_FOLDER "detached"
#define DETACHED_STDOUT "stdout"
#define DETACHED_STDERR "stderr"
#define DETACHED_STATUS "status-1" /* in decimal; a supervisor that died has left it empty */

/* Starts as {0}, and stays so in a run that is not detached. */
struct detached {
    const char *path;
    int folder, caller;
};

/*
 * Forks. The child is the supervisor, and returns with `path` set. The caller's process returns
 * once the application runs or the run has failed, with what it is to exit with in *STATUS_OUT.
 */
MUST_USE bool detach_begin(struct arena *arena, struct detached *detached_out, int *status_out,
                           struct error *err);

/* Lets the caller return, with the run's id and what was said so far. Fails if it has gone. */
MUST_USE bool detach_announce(struct detached *detached, const struct run_folder *run,
                              struct error *err);

void detach_conclude(const struct detached *detached, int status);
