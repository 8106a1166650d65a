/* Gets a cgroup that systemd leaves alone. */
#pragma once

#include <stdbool.h>

/* Moves this process into a new delegated scope. systemd removes it, with all beneath it, after. */
bool cgroup_enter_scope(void);
