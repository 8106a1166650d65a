/* Volumes: named disks that persist. The host makes them empty, and never looks inside again. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "launch/disks/volume_owner.h"
#include "launch/monitor/machine.h"

/* A volume is a sparse file in the state folder: in version 1, a bare ext4 with a journal. */
#define VOLUME_FOLDER "volumes"
#define VOLUME_SUFFIX ".v1.disk"

struct volume_request {
    const char *name;
    uint64_t size;
    const struct volume_user *user;
    bool may_make;
};

/* What opening a volume changed. One that had no owner, as a new one has none, is the user's now.
 */
enum volume_change { VOLUME_UNCHANGED, VOLUME_CLAIMED, VOLUME_MADE };

/*
 * Opens and locks a volume of at most that size, or makes it with that size. One that belongs to
 * other images is ERROR_UNTRUSTED. The lock belongs to the open file, so it lasts while any process
 * has that.
 */
MUST_USE bool volume_open(const struct volume_request *request, struct disk *disk_out,
                          enum volume_change *change_out, struct error *err);

/* Opens and locks the volume at PATH, whoever owns it. */
MUST_USE bool volume_take(const char *path, const char *name, int *fd_out, struct stat *status_out,
                          struct error *err);

/* From now on it serves every image. */
MUST_USE bool volume_share(const char *name, struct error *err);

/* Refuses one that is in use. */
MUST_USE bool volume_remove(const char *name, struct error *err);

MUST_USE bool volume_list(struct arena *arena, struct strings *names_out, struct error *err);
