/* Reads the rest of an open checkpoint. Nothing may be used before all of it is authenticated. */
#pragma once

#include "launch/disks/volume_swap.h"
#include "launch/snapshot/checkpoint.h"

/* What disk_digest() gave for each disk from number FIRST on, when the checkpoint was made. */
MUST_USE bool checkpoint_read_digests(struct checkpoint *checkpoint, size_t first,
                                      struct digest digests_out[MACHINE_DISKS_MAX],
                                      struct error *err);

/* Appends the machine's state to STATE, still packed. The volumes go into SWAP, if there is one. */
MUST_USE bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                                    struct volume_swap *swap, int state, struct error *err);

/* Writes the input disk of a kept checkpoint to DISK, an empty file. */
MUST_USE bool checkpoint_read_inputs(struct checkpoint *checkpoint, int disk, struct error *err);
