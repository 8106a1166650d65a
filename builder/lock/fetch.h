/*
 * Making sure that what a lock names is in the store. What is there already costs one stat(), and
 * needs no network and no setting. In an offline store, anything absent is ERROR_MISSING.
 */
#pragma once

#include "builder/store/store.h"
#include "spec/lock.h"

/*
 * Debian's releases and indexes, which a build does not need, and which mirrors replace within a
 * day. Failing to get them is a warning, and is not tried again for an hour.
 */
void lock_keep_indexes(const struct store *store, const struct lock *lock);

/* FILES, which are among lock_all_files(), with no checkout at hand. */
MUST_USE bool lock_fetch_files(const struct store *store, const struct lock *lock,
                               const struct lock_files *files, struct error *err);
