/* Pinning Debian's suites as they are now, and fetching what a lock pinned. */
#pragma once

#include "builder/debian/release.h"
#include "builder/store/store.h"

/* The release that the suites belong to, as vulnerability scanners need to be told it. */
#define DEBIAN_VERSION "13"

/* Among equal versions the earlier suite wins, because mirrors keep its files for longer. */
#define DEBIAN_SUITES {"trixie", "trixie-updates", "trixie-security"}

/* Fills in LOCK's suites and time stamp, and stores their releases and indexes. */
MUST_USE bool debian_pin_suites(struct arena *arena, const struct store *store, struct lock *lock,
                                struct error *err);

/* Reads and checks the releases as that does, stores nothing, and says where they came from. */
MUST_USE bool debian_try_mirrors(struct arena *arena, const char **finding_out, struct error *err);

MUST_USE bool debian_fetch_indexes(const struct store *store, const struct lock *lock,
                                   struct error *err);
MUST_USE bool debian_fetch_releases(const struct store *store, const struct lock *lock,
                                    struct error *err);

/* The packages of SET, or all of LOCK's if SET is NULL. */
MUST_USE bool debian_fetch_packages(const struct store *store, const struct lock *lock,
                                    const struct lock_set *set, struct error *err);

/* Another file that SUITE's release lists. */
MUST_USE bool debian_fetch_listed(const struct store *store, const struct lock_suite *suite,
                                  const struct lock_file *file, struct error *err);

/* The verified release of a locked suite, from the store. */
MUST_USE bool debian_read_release(struct arena *arena, const struct store *store,
                                  const struct lock_suite *suite, struct release *release_out,
                                  struct error *err);
