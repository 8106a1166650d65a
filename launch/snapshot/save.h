/* Makes a checkpoint: whole or not at all, and within its quota. */
#pragma once

#include "launch/snapshot/layers.h"

/* The guest is paused. STORE is its run's, or NULL for a checkpoint that is kept. */
MUST_USE bool checkpoint_save(const char *id, struct layer_store *store,
                              struct checkpoint_note *note, struct monitor *monitor,
                              const struct machine *machine, struct error *err);
