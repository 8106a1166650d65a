/* Gets a cgroup that systemd leaves alone. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Moves this process into a new delegated scope. systemd removes it, with all beneath it, after. */
bool cgroup_enter_scope(void);

/* The same for any process, with a scope of that name. SLICE may be NULL. */
bool cgroup_start_scope(const char *unit, const char *slice, pid_t pid);
