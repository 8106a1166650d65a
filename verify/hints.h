/*
 * Checks one SHA-256 on every core. A hint is the hash's state at the end of a part of the content.
 * Each part is hashed from the hint before it, and must end at the hint after it. So the parts
 * together are the very computation that one core would make, and no hint need be trusted.
 */
#pragma once

#include "verify/layout.h"

#define HINTS_MAGIC "hutch-hints-1"
#define HINTS_FOLDER "hints" /* in the state folder: a file for each blob, named by its digest */

/* Each part has a 64th of the content, rounded down to whole blocks. The last also has the rest. */
#define HINTS_PARTS 64

/* As it is stored. The words of a state are little-endian. */
struct hints {
    char magic[16];
    struct midstate ends[HINTS_PARTS - 1];
};

/* Hashes the first SIZE bytes of FD on one core, and notes the hints. */
MUST_USE bool hints_make(int fd, uint64_t size, struct hints *hints_out, struct digest *digest_out,
                         struct error *err);

/* Whether FD begins with what is wanted. False may also mean that the hints are wrong. */
MUST_USE bool hints_prove(const struct hints *hints, int fd, const struct descriptor *want);

/* Like layout_check_content(). For a large blob it uses the stored hints, or else stores new ones.
 */
MUST_USE bool hints_check_content(int fd, const struct descriptor *want, struct error *err);
