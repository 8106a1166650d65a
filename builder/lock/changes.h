/* What differs between two locks, for whoever reviews an update. */
#pragma once

#include "spec/lock.h"

struct lock_change {
    const char *kind; /* "format", "kit", "package", "toolchain", or an input's kind */
    const char *name;
    const char *before, *after; /* one is NULL if the pin was added or removed */
    bool is_security_update;
};

struct lock_changes LIST_OF(struct lock_change);

/* The root's packages come first, then the inputs, toolchains, the kit and the format. */
struct lock_changes lock_compare(struct arena *arena, const struct lock *before,
                                 const struct lock *after);
