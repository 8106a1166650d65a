/* Passes a command line on to another of hutch's programs. */
#pragma once

#include "base/command.h"

/* Becomes PROGRAM, with WORDS, which end with NULL, as its arguments. Returns only on failure. */
MUST_USE bool handover(const char *program, char **words, struct error *err);

/* Stands in for the `run` of a command that the launcher serves. */
MUST_USE bool handover_to_launcher(struct invocation *call, struct error *err);
