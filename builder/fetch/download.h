/*
 * Downloads into the store: several at once, tried again, resumed, and checked before they enter.
 */
#pragma once

#include "base/units.h"
#include "builder/fetch/http.h"
#include "builder/store/store.h"

/* For one file. It is above any root that hutch can build. */
#define DOWNLOAD_SIZE_MAX (16 * GIB)

struct download {
    const char *name;                           /* for messages */
    struct LIST_OF(struct http_request) places; /* tried in order; their limits do not count */

    /* What is not known beforehand is filled in. A size of 0 is not known. */
    bool is_pinned;
    struct digest digest;
    uint64_t size;

    /* A further check of the whole file, or NULL; and what it may compare with. */
    bool (*check)(const struct download *download, int fd, struct error *err);
    const char *expected;

    /* Finds the server's reason in the body of a refusal, or gives NULL. It may be NULL. */
    const char *(*explain)(struct arena *arena, struct bytes body);
    bool is_optional; /* that no place has it is no error */
};

struct downloads LIST_OF(struct download);

/* Adds a pinned download with no places, or gives NULL if the store has that content already. */
struct download *download_want(struct arena *arena, struct downloads *downloads,
                               const struct store *store, const char *name,
                               const struct digest *digest, uint64_t size);

/* Fails with ERROR_MISSING, naming WHAT, if the store is offline. */
MUST_USE bool download_check_online(const struct store *store, const char *what, struct error *err);

/*
 * Stops at the first file that none of its places can give, with the first place's error:
 * ERROR_MISSING if it is not there, and ERROR_INVALID if other content is.
 */
MUST_USE bool download_all(const struct store *store, struct downloads *downloads, const char *what,
                           struct error *err);
