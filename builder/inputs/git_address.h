/* What the source of a `git` input is. Whoever wrote the spec chose it, and may be a stranger. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/*
 * *PATH_OUT is the folder that SOURCE names on this host, or NULL if it is on the network. Fails
 * for whatever git or ssh would take as an option, or as a program to run.
 */
MUST_USE bool git_address_check(struct arena *arena, const char *source, const char **path_out,
                                struct error *err);
