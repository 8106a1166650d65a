/* A tree kept in the build cache as one file, so that an input is unpacked and hashed only once. */
#pragma once

#include "builder/tree/content.h"

/*
 * Fills an empty TREE. Content may be anywhere, but what is written to SPOOL is not copied again.
 */
typedef bool pack_filler(void *context, struct tree *tree, struct spool *spool, struct error *err);

/*
 * Gives the tree that FOLDER holds for KEY, after calling FILL if it holds none. KEY must cover all
 * that FILL depends on. Origins are not kept. Threads with arenas of their own, and several
 * processes, may do this at once.
 */
MUST_USE bool pack_obtain(struct arena *arena, const char *folder, const struct digest *key,
                          pack_filler *fill, void *context, struct tree **tree_out,
                          struct error *err);

/* Only makes sure that the pack exists and is sound: the slow part, which is worth a thread. */
MUST_USE bool pack_prepare(const char *folder, const struct digest *key, pack_filler *fill,
                           void *context, struct error *err);

/* The two halves of pack_obtain(), for a pack at PATH. A loaded tree keeps pointing to PATH. */
MUST_USE bool pack_make(const char *path, pack_filler *fill, void *context, struct error *err);
MUST_USE bool pack_load(struct arena *arena, const char *path, struct tree **tree_out,
                        struct error *err);

/* Reads the index of a pack whose content takes CONTENT_SIZE bytes at the start of FILE. */
MUST_USE bool pack_parse_index(struct bytes index, const char *file, uint64_t content_size,
                               struct tree *tree, struct error *err);
