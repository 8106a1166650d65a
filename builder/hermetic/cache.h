/*
 * The build cache: folders named by the digest of what made them. One appears whole or not at all,
 * and two builds that want the same one take turns, so that it is made once. It is held
 * against its checksum before each use, and made again if it fails.
 *
 * Beside an entry NAME-HEX there may be NAME-HEX.lock and NAME-HEX.work while it is being made,
 * and NAME-HEX.log after a failure. An entry's time is that of its last use.
 */
#pragma once

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"
#include "builder/hermetic/sweeper.h"
#include "builder/tree/tree.h"

struct cache_draft {
    const char *work;   /* an empty folder, which is removed afterwards */
    const char *out;    /* WORK/out: the maker creates it, and it becomes the entry */
    const char *log;    /* where a log may be written; it is kept only after a failure */
    struct tree *files; /* files of `out` that the maker adds here are not hashed again */
};

struct cache_request {
    const char *folder; /* made if absent */
    const char *name;
    const char *title; /* what making it is called, for whoever has to wait */
    struct digest key;
    bool (*make)(void *context, const struct cache_draft *draft, struct error *err);
    void *context;
    struct sweeper *sweeper; /* removes the work folder once the entry is there */
    bool is_used_once; /* its key never comes again, so it gets no checksum, and `files` is empty */
};

struct cache_entry {
    const char *path;
    struct tree *files; /* with their digests */
};

/* Gives the entry, after calling `make` if there was no sound one. */
MUST_USE bool cache_obtain(struct arena *arena, const struct cache_request *request,
                           struct cache_entry *entry_out, struct error *err);
