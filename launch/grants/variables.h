/* The values of env grants that --bind-from keeps off the command line. */
#pragma once

#include "launch/grants/permit.h"

/* Gives the value of each binding that `is_source`, by grant. A file may be a pipe, and block. */
MUST_USE bool variables_read(struct arena *arena, const struct permit *permit,
                             const char *values_out[PLAN_GRANTS_MAX], struct error *err);

/* Refuses a value of --bind that names a variable or a file which exists, as a secret's would. */
MUST_USE bool variables_check_literals(const struct permit *permit, struct error *err);
