/* The options that say where the steps run whose code a spec chose, and within which ceilings. */
#pragma once

#include "builder/hermetic/runner.h"

struct invocation;

#define OPTIONS_FOR_STEPS \
    {.name = "steps", \
     .value = "vm|host", \
     .help = "run the spec's own code in a microVM, or on this host's kernel"}, \
    { \
        .name = "step-limit", .value = "KEY=VALUE", \
        .help = "set that microVM's cpus, memory, scratch or time", .repeats = true \
    }

/* Reads those options. USUAL is the place if they name none. */
MUST_USE bool step_settings_read(const struct invocation *call, enum step_place usual,
                                 struct step_settings *settings_out, struct error *err);
