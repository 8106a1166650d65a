/* A machine's state between its monitor and a snapshot. It is bounded, and never parsed. */
#pragma once

#include "launch/monitor/monitor.h"
#include "launch/snapshot/file.h"

/* Of all that a guest can tell about its machine. Only an equal machine can take its place. */
struct digest state_shape(const struct digest *image, const struct machine *machine);

/* Puts the state of the paused guest into FILE, which must stay within SIZE_MAX bytes. */
MUST_USE bool state_save(struct monitor *monitor, const struct machine *machine,
                         enum state_extent extent, struct snapshot_file *file, uint64_t size_max,
                         struct error *err);

/* The same into a new memory file, which the caller closes, after a failure too. */
MUST_USE bool state_save_plain(struct monitor *monitor, const struct machine *machine,
                               struct disk *state_out, struct error *err);

/* Returns once the guest runs. Unless the monitor maps its state, STATE holds it, still packed. */
MUST_USE bool state_restore(struct monitor *monitor, enum state_extent extent, int state,
                            struct error *err);
