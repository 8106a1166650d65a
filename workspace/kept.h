/* Finding the change set that a user names, holding it, and letting it go. */
#pragma once

#include "workspace/change_set.h"

/* Starts as KEPT_CHANGES_INIT. */
struct kept_changes {
    struct stored_changes files;
    struct change_summary summary;
    int summary_fd;
    int records_fd; /* -1 if there are none, or none any more */
};

#define KEPT_CHANGES_INIT {.summary_fd = -1, .records_fd = -1}

void kept_close(struct kept_changes *kept);
#define AUTO_KEPT_CHANGES CLEANUP(kept_close)

MUST_USE bool kept_open(struct arena *arena, struct stored_changes files, struct kept_changes *kept,
                        struct error *err);

/* RUN is an id or a name. A name is refused if changes wait of any but its last run. */
MUST_USE bool kept_find(struct arena *arena, const char *run, struct kept_changes *kept,
                        struct error *err);

/* The same for a run that has ended, and keeps all others from applying or removing it. */
MUST_USE bool kept_take(struct arena *arena, const char *run, struct kept_changes *kept,
                        struct error *err);

static inline bool kept_is_applied(const struct kept_changes *kept)
{
    return kept->records_fd < 0 && kept->summary.size > 0;
}

/* Sets the records aside; or, with a BRANCH, removes them and names that in the summary. */
MUST_USE bool kept_mark_applied(const struct kept_changes *kept, const char *branch,
                                struct error *err);

MUST_USE bool kept_remove(const struct kept_changes *kept, struct error *err);
