/* From a spec to its lock. */
#pragma once

#include "builder/hermetic/runner.h"
#include "builder/kit/kit.h"
#include "builder/lock/changes.h"
#include "builder/store/store.h"
#include "spec/lock.h"

enum lock_mode {
    LOCK_FROZEN, /* the lock must exist and fit the spec, and is never written */
    LOCK_KEEP,   /* pin what is new, drop what is gone, and keep every other pin and the kit */
    LOCK_UPDATE, /* pin everything anew, with this hutch's kit */
};

/*
 * Loads the lock beside SPEC, brings it up to date as MODE says, writes it if it changed, and says
 * so on stderr. A lock that fits needs no network. CHANGES, unless NULL, gets each pin that
 * differs from the lock that was there.
 */
MUST_USE bool lock_obtain(struct arena *arena, const struct store *store, const struct spec *spec,
                          const struct step_settings *steps, enum lock_mode mode,
                          struct lock *lock_out, struct lock_changes *changes, struct error *err);

/* Fails unless LOCK's toolchains ask for just the packages that KIT lists for SPEC. */
MUST_USE bool lock_check_toolchains(const struct lock *lock, const struct kit *kit,
                                    const struct spec *spec, struct error *err);

/* Pins SPEC, keeping what still applies of OLD, which may be NULL. STEPS says where a base's Python
 * runs, to tell which wheels suit it. */
MUST_USE bool lock_resolve(struct arena *arena, const struct store *store, const struct spec *spec,
                           const struct step_settings *steps, const struct lock *old,
                           struct lock *lock_out, struct error *err);
