/* Putting one blob into an image folder. */
#pragma once

#include "verify/layout.h"

/* A blob to be: the file at `path`, or else `content`. */
struct blob_input {
    struct bytes content;
    const char *path;
    bool has_digest;  /* whether the file's digest is known already, which saves hashing it */
    bool is_recalled; /* it is known from an earlier build, so a copy is held against it */
    struct digest digest;
};

/* Makes FOLDER hold BLOB, which INPUT has. One that is there, and whole, is left as it is. */
MUST_USE bool blob_put(const char *folder, const struct descriptor *blob,
                       const struct blob_input *input, struct error *err);
