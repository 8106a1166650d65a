/* Makes an empty volume, or the disk of a workspace. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Does nothing if another run has made PATH meanwhile. */
MUST_USE bool volume_format(const char *path, uint64_t size, struct error *err);

/* FD is an empty file. */
MUST_USE bool volume_format_workspace(int fd, uint64_t size, struct error *err);
