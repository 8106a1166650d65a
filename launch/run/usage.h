/* How `run` is used. hutch and hutch-launch both have the command, and share its help. */
#pragma once

#include "base/command.h"
#include "launch/run/run.h"

#define RUN_DESCRIPTION \
    "Checks the image against this host's policy, boots it, and behaves like the\n" \
    "program itself: stdin, stdout, stderr, signals and the exit status pass through.\n" \
    "The status is 124 if the time limit ended the run, 125 if hutch refused or\n" \
    "failed, and 126 or 127 if the command could not be run or found."
#define RUN_EXAMPLES \
    "hutch run hello.hutch\n" \
    "hutch run jq.hutch -- -c .name <people.json\n" \
    "hutch run triage.hutch --bind logs=./logs --bind report=./out --limit time=1m"

/* The first two, --tty and --detach, are for a run whose stdio is the user's. */
#define RUN_OPTIONS_FOR_STDIO 2
extern const struct command_option run_options[];

/* What the options of `run` or `resume` ask for. */
struct run_request run_request_of(const struct invocation *call);

/* Refuses an image other than the one that --digest names. WANTED is NULL if it names none. */
MUST_USE bool run_check_digest(const char *wanted, const struct digest *found, struct error *err);

/* The two commands differ only in FUNCTION. */
#define RUN_COMMAND(function) \
    { \
        .name = "run", \
        .group = GROUP_RUN, \
        .summary = "verify an image and run it in a microVM", \
        .operands = "IMAGE [-- ARGUMENT...]", \
        .description = RUN_DESCRIPTION, \
        .examples = RUN_EXAMPLES, \
        .options = run_options, \
        .min_operands = 1, \
        .max_operands = 1, \
        .takes_trailing = true, \
        .failure_status = RUN_STATUS_FAILED, \
        .run = (function), \
    }
