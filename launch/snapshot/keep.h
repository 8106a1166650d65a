/*
 * What lies beside a kept checkpoint, in the folder ID.kept-1:
 *
 *     image/          its image, whatever becomes of the folder that the run was given
 *     revoked/GRANT   an empty file for each grant that was revoked later, in its run or one
 * resumed from it
 */
#pragma once

#include "verify/image.h"

#define KEEP_SUFFIX ".kept-1"

/* Comes before the checkpoint. IMAGE must be held. Blobs are hard links where that is possible. */
MUST_USE bool keep_image(const char *id, const struct image *image, struct error *err);

/* The same in FOLDER, as links to this process's descriptors, which last for as long as those. */
MUST_USE bool keep_image_linked(const char *folder, const struct image *image, struct error *err);

/* NULL for a checkpoint that an earlier hutch made. */
const char *keep_find_image(struct arena *arena, const char *id);

/* Does nothing if the checkpoint has been removed. */
MUST_USE bool keep_revocation(const char *id, const char *grant, struct error *err);
MUST_USE bool keep_list_revocations(struct arena *arena, const char *id, struct strings *grants_out,
                                    struct error *err);

/* Comes after the removal of the checkpoint. */
MUST_USE bool keep_remove(const char *id, struct error *err);
