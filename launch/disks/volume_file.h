/* A volume's file and its lock. */
#pragma once

#include "launch/disks/volume.h"

/* Checks NAME, and gives the path of its file, which need not exist. */
MUST_USE bool volume_locate(struct arena *arena, const char *name, const char **path_out,
                            struct error *err);

bool volume_is_absent(const char *path);

MUST_USE bool volume_lock(int fd, const char *name, struct error *err);

/* Keeps others from making, removing or claiming a volume of that name, while *FD_OUT is open. */
MUST_USE bool volume_lock_name(const char *name, int *fd_out, struct error *err);

/* A link to the file would be replaced or removed in its stead. */
MUST_USE bool volume_refuse_link(const char *path, const char *name, struct error *err);
