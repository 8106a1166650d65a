/* Volumes: named disks that persist. The host makes them empty, and never looks inside again. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "launch/monitor/machine.h"

/* A volume is a sparse file in the state folder: in version 1, a bare ext4 with a journal. */
#define VOLUME_FOLDER "volumes"
#define VOLUME_SUFFIX ".v1.disk"

/*
 * Opens and locks a volume of at most SIZE bytes, and makes it with that size if it is new and
 * MAY_MAKE. The lock belongs to the open file, so it lasts while any process has that.
 */
MUST_USE bool volume_open(const char *name, uint64_t size, bool may_make, struct disk *disk_out,
                          struct error *err);

/* Refuses one that is in use. */
MUST_USE bool volume_remove(const char *name, struct error *err);
