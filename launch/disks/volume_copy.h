/* Volumes that are made whole before they get a name: clones and imports. */
#pragma once

#include "base/file.h"
#include "launch/disks/volume_owner.h"
#include "launch/monitor/machine.h"

/* Fails if NAME is malformed or taken. It spares the work; volume_draft_commit() decides. */
MUST_USE bool volume_check_new(const char *name, struct error *err);

/* An empty volume of SIZE bytes. */
MUST_USE bool volume_draft_new(uint64_t size, struct draft *draft, struct error *err);

/* A copy of the volume NAME, which no run may have meanwhile. */
MUST_USE bool volume_draft_copy(struct arena *arena, const char *name, struct draft *draft,
                                struct volume_owner *owner_out, struct error *err);

/* A copy of a writable disk that never gets a name. */
MUST_USE bool volume_copy_privately(const struct disk *disk, struct disk *copy_out,
                                    struct error *err);

MUST_USE bool volume_draft_commit(struct draft *draft, const char *name,
                                  const struct volume_owner *owner, struct error *err);
