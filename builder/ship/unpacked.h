/* Unpacked copies of image archives. Each is under a lease while it is used, so `gc` leaves it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define CACHE_OF_ARCHIVES "unpacked"

/* Starts as {0}. */
struct unpacked {
    const char *folder; /* holds the image; NULL until there is one */
    const char *draft;  /* is removed at the close; or NULL */
    int lease;          /* is open if either of those is set */
    struct arena arena;
};

void unpacked_close(struct unpacked *unpacked);
#define AUTO_UNPACKED CLEANUP(unpacked_close)

/* Unpacks ARCHIVE into a folder that nobody else uses, and that ends at the close. */
MUST_USE bool unpacked_open_private(int archive, struct unpacked *unpacked, struct error *err);

/* Finds a sound copy of ARCHIVE in the cache, or makes one. It stays there after the close. */
MUST_USE bool unpacked_open_shared(int archive, struct unpacked *unpacked, struct error *err);

/* Lets the program that this process becomes inherit the lease, if there is one. */
MUST_USE bool unpacked_pass_on(const struct unpacked *unpacked, struct error *err);
