/* The chain of trust from Debian's key to each locked package. */
#pragma once

#include "builder/debian/index.h"
#include "builder/store/store.h"
#include "spec/lock.h"

/*
 * Checks, with no network and no cached result, that Debian's key signed each suite's release, that
 * the release names the index, and that the index lists each package just as LOCK has it; and that
 * each member of a set is wanted there, or needed by one that is. The store must hold the releases
 * and indexes. A broken link is ERROR_UNTRUSTED. Expiry does not count.
 */
MUST_USE bool debian_check_chain(const struct store *store, const struct lock *lock,
                                 struct error *err);

/*
 * The same for a lock whose own releases can't be had: the mirror's current ones must list each
 * package. That does not show that it was the newest when it was locked. One that they don't list
 * is ERROR_MISSING, since Debian may have dropped it.
 */
MUST_USE bool debian_check_current(const struct store *store, const struct lock *lock,
                                   struct error *err);

/* The last link alone: from the packages that INDEX offers to those of LOCK. */
MUST_USE bool debian_check_packages(const struct debian_index *index, const struct lock *lock,
                                    struct error *err);
