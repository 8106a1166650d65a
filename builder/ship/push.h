/* Sending an image, its signatures and its sources to a registry, less what is there already. */
#pragma once

#include "builder/registry/registry.h"
#include "verify/image.h"

struct push_report {
    uint64_t blobs, bytes; /* that were uploaded */
    uint64_t signatures;   /* that the registry did not have */
    uint64_t sources;      /* the files of the lock that it now holds, if they were asked for */
};

/* The tag is set last, so that whoever finds the image by it finds the rest too. */
MUST_USE bool push_image(struct registry *registry, const struct image *image, bool with_sources,
                         struct push_report *report, struct error *err);
