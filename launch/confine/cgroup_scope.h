/* Gets a cgroup that systemd leaves alone. */
#pragma once

#include "base/error.h"

/* Moves this process into a new delegated scope. systemd removes it, with all beneath it, after. */
MUST_USE bool cgroup_enter_scope(struct error *err);
