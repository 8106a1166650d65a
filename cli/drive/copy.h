/* Copies files into a run's guest, and out of it. Each gives its client's status. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct drive_copy {
    const char *run; /* its folder */
    const char *source, *target;
    const char
        *name; /* the source's last part, under which it goes into a target that is a folder */
    struct strings include;
    bool overwrite;
};

/* copy_in.c. What an input would go without stays out. */
MUST_USE bool copy_in(struct arena *arena, const struct drive_copy *copy, int *status_out,
                      struct error *err);

/* copy_out.c. It writes nothing but the target, and by the rules for outputs. */
MUST_USE bool copy_out(struct arena *arena, const struct drive_copy *copy, int *status_out,
                       struct error *err);
