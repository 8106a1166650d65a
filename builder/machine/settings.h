/* Where the steps run whose code a spec chose, and within which ceilings. */
#pragma once

#include "base/error.h"
#include "verify/limits.h"

struct invocation;

enum step_place {
    STEPS_IN_MACHINE,        /* emulated where KVM does not work */
    STEPS_IN_MACHINE_IF_KVM, /* else on the host, unless the policy forbids that */
    STEPS_ON_HOST,
};

struct step_settings {
    enum step_place place;
    struct limits limits; /* 0 for a default */
};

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
