/* Reads the rest of an open checkpoint. Nothing may be used before all of it is authenticated. */
#pragma once

#include "launch/disks/volume_swap.h"
#include "launch/snapshot/checkpoint.h"

/*
 * Appends the machine's state to STATE, still packed. The volumes are written into SWAP; or, if
 * that is NULL, those in DISKS must be as they were.
 */
MUST_USE bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                                    struct volume_swap *swap, int state, struct error *err);

/* Writes the input disk of a kept checkpoint to DISK, an empty file. */
MUST_USE bool checkpoint_read_inputs(struct checkpoint *checkpoint, int disk, struct error *err);
