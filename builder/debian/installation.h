/* Where hutch departs from an installation by dpkg: what it leaves out, and what it adds. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/*
 * WANTED, with SPEC_SHELL_TOOLS spelt out. Unless SET is the root, also the shell and tools that
 * Debian's packages take for granted.
 */
struct strings debian_packages_of_set(struct arena *arena, const char *set,
                                      const struct strings *wanted);

/* Whether only maintainer scripts and service managers use that dependency. hutch runs neither. */
bool debian_serves_only_installation(const char *package, const char *dependency);
