/*
 * Finds the few among many patterns that could match a path, so that each file need not be tried
 * with each pattern. A pattern is filed under a piece of plain text that any match must contain.
 */
#pragma once

#include "base/arena.h"

struct glob_index;

struct glob_candidates LIST_OF(size_t);

/* PATTERNS are as in glob.h. The index keeps using ARENA, so it belongs to one thread. */
ALLOCATES struct glob_index *glob_index_new(struct arena *arena, const struct strings *patterns);

/* The positions of all patterns that match PATH or a part of it, among others, each once and in no
 * order. The next call overwrites them. */
const struct glob_candidates *glob_index_find(struct glob_index *index, const char *path);
