/* The guest that moves files between a volume and a tar stream, so that the host mounts nothing. */
#pragma once

#include "builder/machine/site.h"

struct porter {
    struct machine_site site;
    const char *image, *monitor;
    bool emulates;
};

/* Builds its image, which after the first time takes only what the cache has. */
MUST_USE bool porter_open(struct arena *arena, const char *monitor_flag, bool emulates,
                          struct porter *porter_out, struct error *err);

/* DISK is a volume's file, which needs no name. The guest may write to it in either direction. */
MUST_USE bool porter_pack(const struct porter *porter, int disk, int tar_out, struct error *err);
MUST_USE bool porter_unpack(const struct porter *porter, int tar, int disk, struct error *err);
