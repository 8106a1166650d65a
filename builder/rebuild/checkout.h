/* Whether an image is that of a given checkout, as far as shows without building it. */
#pragma once

#include "builder/image/source.h"
#include "verify/image.h"

/*
 * Compares the spec at PATH, its lock and its local files with SOURCE, and names the first
 * difference as ERROR_UNTRUSTED. It writes nothing. *LOCAL_OUT gets the checkout's local files.
 */
MUST_USE bool checkout_compare(struct arena *arena, const char *path,
                               const struct image_source *source, struct spec *spec_out,
                               struct tree **local_out, struct error *err);

/*
 * After checkout_compare(), with its results in BUILD and LOCAL: IMAGE's plan must be the spec's,
 * and its root must hold the local files. It downloads and runs nothing.
 */
MUST_USE bool checkout_compare_image(struct build *build, const struct tree *local,
                                     const struct image *image, struct error *err);
