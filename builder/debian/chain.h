/* The chain of trust from Debian's key to each locked package. */
#pragma once

#include "builder/debian/index.h"
#include "builder/store/store.h"
#include "spec/lock.h"

enum chain_proof {
    /* The releases that the lock pins are Debian's, and their indexes list each package. */
    CHAIN_BY_LOCKED_RELEASES,
    /*
     * Those can't be had, and the mirror's current ones list each package. That does not show that
     * it was the newest when it was locked.
     */
    CHAIN_BY_CURRENT_RELEASES,
};

/*
 * Checks, with no cached result, that Debian's key signed each suite's release, that the release
 * names the index, and that the index lists each package just as LOCK has it; and that each member
 * of a set is wanted there, or needed by one that is. It fetches the releases and indexes, unless
 * the store is offline. A broken link is ERROR_UNTRUSTED. Expiry does not count.
 */
MUST_USE bool debian_prove_chain(const struct store *store, const struct lock *lock,
                                 enum chain_proof *proof_out, struct error *err);

/* The same, unless this very program has proved it for LOCK before, with the same keyring. */
MUST_USE bool debian_require_chain(const struct store *store, const struct lock *lock,
                                   struct error *err);

/* The last link alone: from the packages that INDEX offers to those of LOCK. */
MUST_USE bool debian_check_packages(const struct debian_index *index, const struct lock *lock,
                                    struct error *err);
