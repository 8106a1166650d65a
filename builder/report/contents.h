/* All that an image holds, read for a report. Every blob has been checked against the manifest. */
#pragma once

#include "builder/erofs/erofs.h"
#include "builder/image/inventory.h"
#include "builder/image/source.h"
#include "verify/image.h"

/* Starts as CONTENTS_INIT. */
struct contents {
    const struct image *image;
    struct erofs_disk root;
    struct inventory inventory;
    struct image_source source;

    /* Why a blob could not be parsed, which leaves its member above unset; else NULL. */
    const char *faults[BLOB_COUNT];
};

#define CONTENTS_INIT {.source = SOURCE_INIT}

void contents_close(struct contents *contents);
#define AUTO_CONTENTS CLEANUP(contents_close)

/* A malformed blob is no error: the images that most need a report may have one. */
MUST_USE bool contents_read(struct arena *arena, const struct image *image,
                            struct contents *contents, struct error *err);
