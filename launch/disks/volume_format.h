/* Makes an empty volume. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Does nothing if another run has made PATH meanwhile. */
MUST_USE bool volume_format(const char *path, uint64_t size, struct error *err);
