/*
 * The build cache: folders named by the digest of what made them. One appears whole or not at all,
 * and two builds that want the same one take turns, so that it is made once.
 *
 * Beside an entry NAME-HEX there may be NAME-HEX.lock and NAME-HEX.work while it is being made,
 * and NAME-HEX.log after a failure. An entry's time is that of its last use.
 */
#pragma once

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"
#include "builder/hermetic/sweeper.h"

struct cache_draft {
    const char *work; /* an empty folder, which is removed afterwards */
    const char *out;  /* WORK/out: the maker creates it, and it becomes the entry */
    const char *log;  /* where a log may be written; it is kept only after a failure */
};

struct cache_request {
    const char *folder; /* made if absent */
    const char *name;
    const char *title; /* what making it is called, for whoever has to wait */
    struct digest key;
    bool (*make)(void *context, const struct cache_draft *draft, struct error *err);
    void *context;
    struct sweeper *sweeper; /* removes the work folder once the entry is there */
};

/* Gives the entry's path, after calling `make` if there was none. */
MUST_USE bool cache_obtain(struct arena *arena, const struct cache_request *request,
                           const char **path_out, struct error *err);
