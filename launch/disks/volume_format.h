/* Makes an empty volume, or the disk of a workspace. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* FD is an empty file. */
MUST_USE bool volume_format(int fd, uint64_t size, struct error *err);
MUST_USE bool volume_format_workspace(int fd, uint64_t size, struct error *err);
