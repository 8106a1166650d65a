/* Opening an image, and the one way to get an image that may boot. */
#pragma once

#include "verify/plan.h"
#include "verify/trust.h"

/* An image whose manifest, plan and signatures were read. That says nothing about trust. */
struct image {
    struct digest digest;
    struct layout layout;
    struct bytes plan_text;
    struct plan plan;
    struct signatures signatures;
};

MUST_USE bool image_open(struct arena *arena, const char *path, struct image *image_out,
                         struct error *err);

/*
 * A build replaces an image's folder in one step, and removes the old one under its readers. They
 * start again if PATH no longer leads to FOLDER, which they opened first, unless *TRIES is used up.
 */
bool image_should_reopen(const char *path, int folder, unsigned *tries);

/* Hashes each of the five blobs where it lies, in constant memory. */
MUST_USE bool image_check_blobs(const struct image *image, struct error *err);

/* Only image_verify() makes one. Starts as VERIFIED_IMAGE_INIT. */
struct verified_image {
    struct image image;
    const char *rule;       /* the rule of trust that it met */
    int kernel_fd, root_fd; /* sealed memory files, hashed after they were sealed */
};

#define VERIFIED_IMAGE_INIT {.kernel_fd = -1, .root_fd = -1}

void verified_image_close(struct verified_image *verified);
#define AUTO_VERIFIED CLEANUP(verified_image_close)

/*
 * Checks the signatures against POLICY and the recorded mismatches, and then every byte. After a
 * refusal, `image.digest` and `image.signatures` are set, for the record, if `image.layout.path`
 * is. SHELF is for sealed_copy().
 */
MUST_USE bool image_verify(struct arena *arena, const char *path, const struct policy *policy,
                           const char *shelf, struct verified_image *verified_out,
                           struct error *err);
