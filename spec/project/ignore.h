/*
 * The .gitignore files of a project, read as git reads them. Nothing else of git's counts: not
 * .git/info/exclude, and no file of the user's or the machine's. All paths are real and absolute.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define IGNORE_FILE ".gitignore"

struct ignores;

/* The files in the folder TOP and beneath it count. Each is read when it is first needed. */
ALLOCATES struct ignores *ignores_new(struct arena *arena, const char *top);

/*
 * *FOLDER_OUT is the folder whose file ignores PATH, or NULL if none does. As in git's own walk,
 * the folders above PATH are taken not to be ignored.
 */
MUST_USE bool ignores_find(struct ignores *ignores, const char *path, bool is_folder,
                           const char **folder_out, struct error *err);

/* Whether the folder PATH is ignored, or one between it and the top. */
MUST_USE bool ignores_cover(struct ignores *ignores, const char *path, bool *is_covered_out,
                            struct error *err);
