/*
 * The packages that Debian's indexes offer.
 *
 * Decompressing an index takes a second, so the fields that hutch needs are kept in the cache as a
 * table: one line for each package, with tabs between the columns.
 */
#pragma once

#include "base/map.h"
#include "builder/store/store.h"
#include "spec/lock.h"

/* The folder in the cache home for what hutch has worked out from Debian's files. */
#define DEBIAN_CACHE "debian"

/* A row of a table. Any text may be empty. */
struct debian_package {
    const char *name, *version, *source, *path, *size, *sha256, *priority;
    const char *depends, *provides, *conflicts; /* with Pre-Depends, and with Breaks */
    const char *suite;
};

struct debian_provider {
    const struct debian_package *package;
    const char *version; /* of the provided name, or NULL */
};

struct debian_providers LIST_OF(struct debian_provider);

/* Starts as {0}. Of each package it offers only the newest version, so security updates win. */
struct debian_index {
    struct LIST_OF(struct debian_package *) rows; /* of every version */
    struct map newest;                            /* name to struct debian_package */
    struct map providers;                         /* name to struct debian_providers, best first */
};

/* Appends the rows for the stanzas in TEXT to TABLE. */
MUST_USE bool index_tabulate(struct bytes text, struct buffer *table, struct error *err);

/* Adds a table, which must outlive INDEX and is cut up in place; then call index_finish(). */
MUST_USE bool index_add_table(struct arena *arena, struct debian_index *index, const char *suite,
                              char *table, struct error *err);
MUST_USE bool index_finish(struct arena *arena, struct debian_index *index, struct error *err);

enum index_source { INDEX_CACHED, INDEX_FROM_STORE };

/* Loads the indexes of all of LOCK's suites, which must be in the store. */
MUST_USE bool index_load(struct arena *arena, const struct store *store, const struct lock *lock,
                         enum index_source source, struct debian_index *index_out,
                         struct error *err);

/* The row as a lock has it, copied to ARENA. */
MUST_USE bool index_pin(struct arena *arena, const struct debian_package *row,
                        struct lock_package *package_out, struct error *err);
