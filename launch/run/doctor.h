/* hutch and hutch-launch both have the command `doctor`, and share its help and its report. */
#pragma once

#include "base/command.h"
#include "launch/run/host_checks.h"

/* Makes the launcher's checks, which cost this process its privileges, and reports OTHERS too. */
void doctor_report(struct invocation *call, const struct host_checks *others);

/* The two commands differ only in FUNCTION. */
#define DOCTOR_COMMAND(function) \
    { \
        .name = "doctor", \
        .group = GROUP_HOST, \
        .summary = "explain this host: what hutch trusts here, and what is lacking", \
        .description = \
            "Lists the launcher, the chosen monitor and all that they load, with the start of\n" \
            "each SHA-256 (all of it in JSON) and its package. Then it does what a run does,\n" \
            "up to a guest's first instructions. Unless it is started as hutch-launch, it\n" \
            "also tries a build's sandbox, Debian's mirror and the keyring. Exits with 1 if\n" \
            "anything is lacking, and gives the remedy.", \
        .examples = "hutch doctor\n" \
                    "hutch doctor --without mirror --format json", \
        .options = doctor_options, \
        .run = (function), \
    }

extern const struct command_option doctor_options[];
