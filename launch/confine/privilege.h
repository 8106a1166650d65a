/* Giving up privileges. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * For the supervisor, for good, and for its later children too: no gain of privileges, no core
 * dump, no new socket but Unix ones, no reach into other processes or the kernel, and of root's
 * capabilities only those that files and jail_start() need. Start the gate first.
 */
MUST_USE bool privilege_drop(struct error *err);

/* CAPABILITIES is a mask of the first 32. It gains none that it lacked. */
MUST_USE bool privilege_keep_only(uint32_t capabilities, struct error *err);

/* As RLIMIT_CORE, 1 is too small for a file, and unlike 0 it also stops a dump to a program. */
#define PRIVILEGE_NO_CORE 1

/* Raises the soft limit on open files as far as any run needs, or may. Returns that limit. */
uint64_t privilege_raise_descriptors(void);

/* The same, and refuses a limit that is too low for a supervisor. */
MUST_USE bool privilege_need_descriptors(struct error *err);

/* Lowers one of this process's resource limits for good; one that is lower already stays. */
MUST_USE bool privilege_limit(unsigned resource, uint64_t most, struct error *err);
