/* Keeping an image's blobs open, so that it can be read to the end though a build replaces it. */
#pragma once

#include "verify/image.h"

/* The layers and twenty signatures. Further blobs are read by name. */
#define HOLD_BLOBS_MAX 67

/* Starts as {0}. */
struct hold {
    int fds[HOLD_BLOBS_MAX];
    size_t count;
};

/* Does what image_open() does. The image must not be read once the hold is released. */
MUST_USE bool hold_image(struct arena *arena, const char *path, struct hold *hold,
                         struct image *image_out, struct error *err);

/* The same for one that is open already. A blob that has gone meanwhile is not held. */
void hold_opened_image(struct arena *arena, struct hold *hold, struct image *image);

void hold_release(struct hold *hold);
#define AUTO_HOLD CLEANUP(hold_release)
