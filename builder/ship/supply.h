/*
 * --sources: a lock's files, from a sources bundle or from a repository that `push --sources`
 * filled. Neither is trusted: each file is asked for by its digest, and checked against it.
 */
#pragma once

#include "builder/store/store.h"
#include "spec/lock.h"

/* Takes all of LOCK's files from PLACE into STORE. One that is absent is an error. */
MUST_USE bool supply_all(const char *place, const struct lock *lock, const struct store *store,
                         struct error *err);

/*
 * For a build, whose lock may be newer than the sources: takes those that STORE lacks and PLACE
 * has. A registry that can't be read is only a warning, unless STORE is offline and so has no other
 * way.
 */
MUST_USE bool supply_available(const char *place, const char *lock_path, const struct store *store,
                               struct error *err);
