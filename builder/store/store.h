/*
 * Content by digest. A file appears under its digest only when it is whole, checked and synced, so
 * any number of builds may share the store, and any of them may be killed.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"

/* In the cache folder. Whoever uses the cache holds it shared, and `hutch gc` holds it alone. */
#define STORE_USE_LOCK "use.lock"

struct store {
    const char *folder;  /* holds HEX for each file */
    const char *partial; /* holds unfinished downloads, which may be removed at any time */

    /* What may be done to fill it. */
    bool is_offline;          /* what is not here may not be downloaded */
    struct strings variables; /* those that a project's files may put into addresses and logins */
};

/*
 * Opens the user's store, and takes STORE_USE_LOCK until the process ends; or opens one beneath
 * FOLDER. Both make the store if it is absent.
 */
MUST_USE bool store_open(struct arena *arena, struct store *store_out, struct error *err);
MUST_USE bool store_open_at(struct arena *arena, const char *folder, struct store *store_out,
                            struct error *err);

bool store_has(const struct store *store, const struct digest *digest);

/* False if the content is absent. */
MUST_USE bool store_size(const struct store *store, const struct digest *digest,
                         uint64_t *size_out);

/* Where the content is, or would be. Whoever reads it there calls store_check() first. */
const char *store_path(struct arena *arena, const struct store *store, const struct digest *digest);

/*
 * Each of these hashes the content first. Absent content is ERROR_MISSING. Damaged content is
 * ERROR_INVALID, and is removed so that the next build fetches it again.
 */
MUST_USE bool store_check(const struct store *store, const struct digest *digest,
                          struct error *err);
MUST_USE bool store_open_file(const struct store *store, const struct digest *digest, int *fd_out,
                              struct error *err);
MUST_USE bool store_read(struct arena *arena, const struct store *store,
                         const struct digest *digest, uint64_t limit, struct bytes *out,
                         struct error *err);

MUST_USE bool store_put(const struct store *store, struct bytes content, struct digest *digest_out,
                        struct error *err);

/* Copies a regular file in. */
MUST_USE bool store_put_file(const struct store *store, const char *path, struct digest *digest_out,
                             uint64_t *size_out, struct error *err);

/* For content that comes in pieces: write it to draft->fd between these two. */
MUST_USE bool store_begin(const struct store *store, struct draft *draft, struct error *err);
MUST_USE bool store_commit(const struct store *store, struct draft *draft,
                           struct digest *digest_out, uint64_t *size_out, struct error *err);
