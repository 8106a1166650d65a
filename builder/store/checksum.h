/*
 * The checksum of a result in the cache, over its name and all that it holds. That of a folder is
 * the file .sum in it, and that of a file is FILE.sum beside it. It shows damage and mix-ups; it is
 * no defence against someone who may write to the cache.
 */
#pragma once

#include "builder/tree/tree.h"

#define CHECKSUM_FORMAT "1"
#define CHECKSUM_ENDING ".sum"

/*
 * For a file, FILES is NULL. A folder's files are added to FILES with their digests, and those that
 * are there already are not read.
 */

/* False too if PATH or its checksum is absent or can't be read. */
bool checksum_holds(const char *path, struct tree *files);

/*
 * The result is at DRAFT, and is to be at PATH, which may be the same. Nothing is synced: a result
 * that loses its checksum is made again.
 */
MUST_USE bool checksum_record(const char *draft, const char *path, struct tree *files,
                              struct error *err);
