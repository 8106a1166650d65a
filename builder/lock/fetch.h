/*
 * Making sure that what a lock names is in the store. What is there already costs one stat(), and
 * needs no network and no setting. In an offline store, anything absent is ERROR_MISSING.
 */
#pragma once

#include "builder/store/store.h"
#include "spec/lock.h"

/* The packages of the set NAME. */
MUST_USE bool lock_fetch_set(const struct store *store, const struct lock *lock, const char *name,
                             struct error *err);

/* All of lock_all_files(), for a sources bundle. SPEC_FOLDER is where relative sources are; it is
 * NULL if there is no checkout. */
MUST_USE bool lock_fetch_all(const struct store *store, const struct lock *lock,
                             const char *spec_folder, struct error *err);
