/* Finds a path on the input disk. hutch wrote that disk itself, and no guest can write to it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Maps the part of DISK that is in use, for as long as the process lives. */
MUST_USE bool input_disk_map(int disk, struct bytes *disk_out, struct error *err);

struct input_found {
    mode_t mode;          /* 0 if there is no such path */
    struct bytes content; /* of a file or a link */
};

/* PATH begins with an input's name on the disk. No link is followed. */
struct input_found input_disk_find(struct bytes disk, const char *path);
