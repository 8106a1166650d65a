/* What a hermetic step sees, and running it in bubblewrap. All of it shapes an image's bytes. */
#pragma once

#include "builder/hermetic/log.h"
#include "builder/hermetic/step.h"
#include "builder/tree/tree.h"
#include "guest/stepper/records.h"

/* The time of every file, and SOURCE_DATE_EPOCH. */
#define SANDBOX_TIME STEP_TIME

#define SANDBOX_PATH "/usr/local/bin:/usr/bin:/usr/sbin"

/* Where the step's own script is, and the line for `sh -c` that runs it. */
#define SANDBOX_SCRIPT "/kit/step"
#define SANDBOX_LINE "umask 022 && exec /bin/sh -e " SANDBOX_SCRIPT

struct sandbox {
    const char *stage;     /* a host folder that holds build, in, kit and tmp */
    const char *toolchain; /* the read-only root; if NULL, the stage is the root, and writable */
    const char *out;
    bool builds_in_memory; /* /build is a tmpfs */
};

/* Adds the folders that a sandbox mounts on, and its user and host name, where TREE lacks them. */
MUST_USE bool sandbox_furnish(struct tree *tree, struct error *err);

/* All of STEP's variables, as NAME=VALUE, where it has that many PROCESSORS. */
struct strings sandbox_environment(struct arena *arena, const struct step *step,
                                   unsigned processors);

MUST_USE bool sandbox_execute(const struct sandbox *sandbox, const struct step *step,
                              struct step_log *log, int *status_out, struct error *err);

/* Whether this host lets bubblewrap isolate a step. */
MUST_USE bool sandbox_try(struct arena *arena, struct error *err);
