/* The image of a step's microVM. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/kernel/kernel.h"
#include "verify/image_writer.h"

enum machine_kernel {
    MACHINE_HAS_NO_KERNEL,
    MACHINE_HAS_IMAGES_KERNEL, /* which the build needs anyway, or has from its donor */
    MACHINE_HAS_STANDARD_KERNEL,
};

struct machine_parts {
    enum machine_kernel which;
    struct kernel kernel;
    struct blob_input root;

    /* What that kernel says if a step makes a system call that only the standard one has. */
    struct strings complaints;
};

/*
 * Makes them in cached steps, from this hutch's own kit whatever the lock pins, and only after
 * Debian's signature was found to cover the lock's packages.
 */
MUST_USE bool machine_parts_make(struct build *build, enum machine_kernel which,
                                 struct machine_parts *parts_out, struct error *err);

/* Writes the image at PATH, signed with the secret key in the file KEY. */
MUST_USE bool machine_parts_write(const struct machine_parts *parts, const struct limits *limits,
                                  const char *key, const char *path, struct error *err);
