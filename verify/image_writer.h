/* Making an image folder from its five blobs, and adding signatures to one. */
#pragma once

#include "verify/blob_writer.h"
#include "verify/signature.h"

/* An image that is not written yet. It depends on the blobs' bytes and on nothing else. */
struct new_image {
    struct digest digest;
    struct bytes manifest;
    struct descriptor blobs[BLOB_COUNT];
    struct blob_input inputs[BLOB_COUNT];
    struct statement statement; /* that its builder signs */
};

/* Writes nothing. It fails if the launcher would refuse the plan or a blob's size. */
MUST_USE bool image_describe(struct arena *arena, const struct blob_input inputs[BLOB_COUNT],
                             struct new_image *image_out, struct error *err);

/* Fails unless PATH is absent, an empty folder or a hutch image. Call it before any long work. */
MUST_USE bool image_check_replaceable(const char *path, struct error *err);

/*
 * Puts the image at PATH, signed as `built` by KEY unless that is NULL. PATH holds the old image or
 * the new one, whole, at every moment, and writers of one path take turns. If PATH holds this image
 * already it keeps its signatures, and no blob is written unless one is damaged.
 *
 * The work is done in a folder beside PATH whose name starts with ".hutch-".
 */
MUST_USE bool image_write(const struct new_image *image, const char *path,
                          const struct secret_key *key, struct error *err);

/*
 * Adds KEY's CLAIM to the folder at PATH, which must still hold the image with the digest IMAGE.
 * Signatures hold no time, so signing twice changes nothing.
 */
MUST_USE bool image_sign(const char *path, const struct digest *image, const struct secret_key *key,
                         enum claim claim, struct error *err);
