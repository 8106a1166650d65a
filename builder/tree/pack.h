/* A tree as one file. */
#pragma once

#include "builder/tree/content.h"

/*
 * Fills an empty TREE. Content may be anywhere, but what is written to SPOOL is not copied again.
 */
typedef bool pack_filler(void *context, struct tree *tree, struct spool *spool, struct error *err);

/* Origins are not kept. A loaded tree keeps pointing to PATH. */
MUST_USE bool pack_make(const char *path, pack_filler *fill, void *context, struct error *err);
MUST_USE bool pack_load(struct arena *arena, const char *path, struct tree **tree_out,
                        struct error *err);

/* Reads the index of a pack whose content takes CONTENT_SIZE bytes at the start of FILE. */
MUST_USE bool pack_parse_index(struct bytes index, const char *file, uint64_t content_size,
                               struct tree *tree, struct error *err);
