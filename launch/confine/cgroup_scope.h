/* Gets a cgroup that systemd leaves alone. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Moves this process into a new delegated scope. systemd removes it, with all beneath it, after. */
MUST_USE bool cgroup_enter_scope(struct error *err);

/* The same for any process, with a scope of that name. SLICE may be NULL. */
MUST_USE bool cgroup_start_scope(const char *unit, const char *slice, pid_t pid, struct error *err);
