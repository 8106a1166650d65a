/* Which paths of a checkout git tracks, by its index alone: no settings are read, and nothing runs.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Starts as {.checkout = top}. The index is opened for the first question. */
struct tracked {
    const char *checkout; /* real and absolute; if NULL, nothing is tracked */
    struct git_index *index;
};

void tracked_close(struct tracked *tracked);
#define AUTO_TRACKED CLEANUP(tracked_close)

/* Whether the real path PATH is a tracked file, or a folder that holds one. */
MUST_USE bool tracked_find(struct tracked *tracked, const char *path, bool *is_tracked_out,
                           struct error *err);
