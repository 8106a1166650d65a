/* The chore that writes the gate's setup, so that no secret ever enters the launcher. */
#pragma once

#include "base/error.h"

/*
 * Stdout is a file that holds the verified plan, and gets the setup in its place. ARGUMENTS are the
 * policy's digest and the run's lineage. One for each grant follows: 0 or 1 for whether it is
 * active, the same for gone, and its value.
 */
MUST_USE bool gate_setup_write(char **arguments, struct error *err);
