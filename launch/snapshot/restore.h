/* Reads the rest of an open checkpoint. Nothing may be used before all of it is authenticated. */
#pragma once

#include "launch/disks/volume_swap.h"
#include "launch/snapshot/checkpoint.h"

/* What disk_digest() gave for each disk from number FIRST on, when the checkpoint was made. */
MUST_USE bool checkpoint_read_digests(struct checkpoint *checkpoint, size_t first,
                                      struct digest digests_out[MACHINE_DISKS_MAX],
                                      struct error *err);

/* Appends the machine's state to STATE. Writable disks go into SWAP, if there is one. */
MUST_USE bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                                    struct volume_swap *swap, int state, bool unpacks,
                                    struct error *err);

/* Writes a kept checkpoint's input disk to an empty file, and its WORKSPACE unless that is -1. */
MUST_USE bool checkpoint_read_nameless(struct checkpoint *checkpoint, int inputs, int workspace,
                                       struct error *err);
