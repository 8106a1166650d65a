/* Writing what an image holds into a folder, for people to read. The image is taken to be hostile.
 */
#pragma once

#include "builder/tree/tree.h"
#include "verify/image.h"

/* Real roots are some twenty folders deep. Writing and removing take a descriptor for each. */
#define EXTRACTION_DEPTH_MAX 256

/*
 * Adds to OUT, beneath the folder AT, what PATHS lead to in FROM, with the links on the way; or all
 * of FROM if there are no PATHS. Each link is rewritten to lead where it does in FROM, and so never
 * out of AT. No name is left as ".git", whose settings can make git run a program.
 */
MUST_USE bool extraction_add(struct tree *out, const char *at, const struct tree *from,
                             const struct strings *paths, struct error *err);

/* Puts the files in FOLDER, which must be absent or empty, all at once. docs/inspect.md lists them.
 */
MUST_USE bool extraction_write(struct arena *arena, const struct image *image,
                               const struct strings *paths, const char *folder,
                               uint64_t *file_count_out, struct error *err);
