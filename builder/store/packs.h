/* Packs in the build cache, so that an input is unpacked and hashed only once. */
#pragma once

#include "builder/tree/pack.h"

/*
 * Gives the tree that FOLDER holds for KEY, after calling FILL if it holds none. KEY must cover all
 * that FILL depends on. Threads with arenas of their own, and several processes, may do this at
 * once.
 */
MUST_USE bool pack_obtain(struct arena *arena, const char *folder, const struct digest *key,
                          pack_filler *fill, void *context, struct tree **tree_out,
                          struct error *err);

/* Only makes sure that the pack exists and is sound: the slow part, which is worth a thread. */
MUST_USE bool pack_prepare(const char *folder, const struct digest *key, pack_filler *fill,
                           void *context, struct error *err);
