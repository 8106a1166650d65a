/*
 * The patterns of `exclude` and `remove`. Within one name, `*` is any run of characters (a leading
 * dot too), `?` is one character, `[a-z]` and `[!a-z]` are sets, and a backslash takes the next
 * character as it is. A part that is `**` alone stands for any number of folders. The locale plays
 * no role, and time is bounded by the product of the two lengths.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Whether PATTERN matches all of PATH. Slashes at either end of either are ignored. */
bool glob_matches(const char *pattern, const char *path);

/*
 * Whether PATH, which is relative to an entry's `from`, or a folder above it is left out. As in
 * .gitignore, a pattern with no slash before its end matches a name at any depth, and any other is
 * matched from the top.
 */
bool glob_excludes(const struct strings *patterns, const char *path);

/* A pattern that matches PATH and nothing else. */
const char *glob_escape(struct arena *arena, const char *path);

/* The runs of plain text in PATTERN, without slashes at their ends. Any match contains each. */
struct strings glob_plain_pieces(struct arena *arena, const char *pattern);
