/*
 * Where the steps run whose code a spec chose. Their microVM is itself made by steps, so machine/
 * lies above this folder and is reached through a `struct step_runner`.
 */
#pragma once

#include "base/error.h"
#include "verify/limits.h"

struct build;
struct step;
struct step_log;
struct tree;

struct machine_job {
    const struct step *step;
    const struct tree *root; /* all that the step sees, furnished as for a sandbox */
    const char *work;        /* a folder for the image */
    const char *pack;        /* where /out is written as a pack, if the status is 0 */
};

struct step_runner {
    /* Whether such steps of BUILD run in a microVM. The first call may look at the host. */
    bool (*is_wanted)(struct build *build, bool *is_wanted_out, struct error *err);

    /* A step that reaches a ceiling is an error, and has no status. */
    bool (*execute)(struct build *build, const struct machine_job *job, struct step_log *log,
                    int *status_out, struct error *err);
};

enum step_place {
    STEPS_IN_MACHINE,        /* emulated where KVM does not work */
    STEPS_IN_MACHINE_IF_KVM, /* else on the host, unless the policy forbids that */
    STEPS_ON_HOST,
};

struct step_settings {
    enum step_place place;
    const struct step_runner *runner; /* only STEPS_ON_HOST can do without */
    struct limits limits;             /* 0 for a default */
};
