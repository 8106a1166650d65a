/* What the stepper is sent. */
#pragma once

#include "builder/hermetic/step.h"
#include "builder/tree/tree.h"

struct machine_request {
    const struct tree *root;
    struct strings environment; /* NAME=VALUE */
    struct strings watched;     /* messages of the kernel's */
    struct step_feed feed;      /* the step's own stdin */
};

/* A feed's function, whose context is a struct machine_request. */
MUST_USE bool machine_request_write(void *context, int fd, struct error *err);
