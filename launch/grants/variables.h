/* The values of env grants that --bind-from keeps off the command line. */
#pragma once

#include "launch/grants/permit.h"

/* No message repeats a source that was not found, since a stray $ makes it the value itself. */
#define VARIABLES_UNSET_HELP "export it, and write its name after env: with no $"

/* Gives the value of each binding that `is_source`, by grant. A file may be a pipe, and block. */
MUST_USE bool variables_read(struct arena *arena, const struct permit *permit,
                             const char *values_out[PLAN_GRANTS_MAX], struct error *err);

/* Refuses a value of --bind that names a variable or a file which exists, as a secret's would. */
MUST_USE bool variables_check_literals(const struct permit *permit, struct error *err);
