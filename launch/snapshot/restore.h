/* Reads the rest of an open checkpoint. Nothing may be used before all of it is authenticated. */
#pragma once

#include "launch/disks/volume_swap.h"
#include "launch/snapshot/checkpoint.h"

/* What disk_digest() gave for each disk from number FIRST on, when the checkpoint was made. */
MUST_USE bool checkpoint_read_digests(struct checkpoint *checkpoint, size_t first,
                                      struct digest digests_out[MACHINE_DISKS_MAX],
                                      struct error *err);

/* What becomes of the machine's state. */
enum state_use {
    STATE_IS_APPENDED, /* to a file, still packed */
    STATE_IS_UNPACKED, /* the same, as its monitor saved it */
    STATE_IS_COMPARED, /* with a file that must hold just that */
    STATE_IS_SKIPPED,
};

/* STATE is that file. Writable disks go into SWAP, if there is one. */
MUST_USE bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                                    struct volume_swap *swap, enum state_use use, int state,
                                    struct error *err);

/* Writes a kept checkpoint's input disk to an empty file, and its WORKSPACE unless that is -1. */
MUST_USE bool checkpoint_read_nameless(struct checkpoint *checkpoint, int inputs, int workspace,
                                       struct error *err);
