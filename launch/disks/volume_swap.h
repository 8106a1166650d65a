/*
 * Replaces the files of all of a run's volumes, or of none, and holds each volume throughout.
 *
 * The new files are locked as they are made, and gathered in a folder beside the volumes. Renaming
 * that folder decides the swap. Whoever takes a volume after a kill finds its new file there, and
 * moves it into place or removes it, as the folder's name says. Private disks are replaced too.
 */
#pragma once

#include "base/file.h"
#include "launch/monitor/machine.h"

/* Starts as {0}. */
struct volume_swap {
    struct draft drafts[MACHINE_DISKS_MAX]; /* by the disk's number; all zero until written */
    bool is_decided;
};

void volume_swap_discard(struct volume_swap *swap);

MUST_USE bool volume_swap_begin(const struct disks *disks, struct volume_swap *swap,
                                struct error *err);

/*
 * Puts the new files in DISKS. After a failure, the old ones still hold unless `is_decided`; if it
 * is, neither may be written any more, and the next use of each volume finishes the swap.
 */
MUST_USE bool volume_swap_commit(struct volume_swap *swap, struct disks *disks, struct error *err);

/* For the holder of the volume at PATH, which this may replace. */
MUST_USE bool volume_swap_recover(const char *path, struct error *err);
