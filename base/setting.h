/* The kernel's small text files, in /proc and /sys. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The content without its last line end; "" if the file can't be read. */
const char *setting_read(struct arena *arena, const char *path);

/* Makes no file that is absent. */
MUST_USE bool setting_write(const char *path, const char *value, struct error *err);
