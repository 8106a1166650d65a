/* A .dockerignore file, and its patterns as those of `exclude`. Paths start at the context. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define DOCKERIGNORE_PATTERNS_MAX 1000

struct dockerignore_pattern {
    const char *text; /* for glob_matches(), with no slash at either end */
    bool is_exception;
};

struct dockerignore LIST_OF(struct dockerignore_pattern);

struct dockerignore dockerignore_parse(struct arena *arena, const char *text);

/* Whether PATH is left out: the last pattern that matches it, or a folder above it, decides. */
bool dockerignore_hides(const struct dockerignore *ignore, const char *path);

/* Appends the patterns for `exclude` that match within FOLDER what PATTERN does. */
void dockerignore_rebase(struct arena *arena, const char *pattern, const char *folder,
                         struct strings *exclude);
