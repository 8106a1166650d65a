/* Makes a checkpoint: whole or not at all, and within its quota. */
#pragma once

#include "launch/monitor/monitor.h"
#include "launch/snapshot/checkpoint.h"

/* The guest must be paused. OWNER is NULL for a checkpoint that is kept. */
MUST_USE bool checkpoint_save(const char *id, const struct checkpoint_owner *owner,
                              const struct checkpoint_note *note, struct monitor *monitor,
                              const struct machine *machine, struct error *err);
