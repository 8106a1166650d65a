/* Comparing two roots as they are on their disks. */
#pragma once

#include "builder/erofs/erofs.h"
#include "builder/report/changes.h"

/* Appends a change for each aspect in which a path differs. */
MUST_USE bool root_diff(struct arena *arena, const struct erofs_disk *before,
                        const struct erofs_disk *after, struct changes *changes, struct error *err);

/* Appends a change unless the two files have the same content. */
MUST_USE bool root_diff_content(struct arena *arena, enum change_area area, const char *name,
                                const struct node *before, const struct node *after,
                                struct changes *changes, struct error *err);
