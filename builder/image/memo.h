/* Remembers which blobs a set of inputs gave, so that a build with nothing new does no work. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/tree.h"
#include "verify/image_writer.h"

/* Where the memo is for this spec, lock and LOCAL tree, and for this very hutch program. */
MUST_USE bool memo_locate(const struct build *build, const struct tree *local,
                          const char **path_out, struct error *err);

/* Whether there is such a memo, with each of its files still as it was. */
bool memo_recall(struct arena *arena, const char *path, struct blob_input blobs_out[BLOB_COUNT]);

/* All of the image's inputs must be files. */
MUST_USE bool memo_keep(const char *path, const struct new_image *image, struct error *err);
