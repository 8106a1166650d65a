/*
 * The microVM in which a step runs whose code a spec chose. It is an image like any other, booted
 * by hutch's launcher with no grant. The step's files go in on stdin, and /out comes back on
 * stdout.
 */
#pragma once

#include "builder/context.h"
#include "builder/hermetic/log.h"
#include "builder/hermetic/sandbox.h"
#include "builder/hermetic/step.h"

/* Whether such steps of BUILD run in a microVM. The first call may look at the host. */
MUST_USE bool machine_is_wanted(struct build *build, bool *is_wanted_out, struct error *err);

struct machine_job {
    const struct step *step;
    const struct tree *root; /* all that the step sees, furnished as for a sandbox */
    const char *work;        /* a folder for the image */
    const char *pack;        /* where /out is written as a pack, if the status is 0 */
};

/* A step that reaches a ceiling is an error, and has no status. */
MUST_USE bool machine_execute(struct build *build, const struct machine_job *job,
                              struct step_log *log, int *status_out, struct error *err);
