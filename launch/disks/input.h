/* The input disk: one EROFS file system that holds a copy of each bound file or folder. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Each entry takes 64 bytes of memory, and each level a descriptor. */
#define INPUT_ENTRIES_MAX 1000000
#define INPUT_DEPTH_MAX 256

/*
 * Writes it to DISK, an empty file. Path number N is copied to the name "N", unless it is NULL. A
 * path may be a link; links beneath it are copied as links, and never followed on the host.
 */
MUST_USE bool input_disk_write(const struct strings *paths, int disk, struct error *err);
