/* Hides secrets that a server echoes. Each byte becomes "*", so no length changes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

/* A shorter word would turn up in innocent replies, which masking would then spoil. */
#define MASK_WORD_MIN 12

struct mask_form {
    struct bytes text;
    uint64_t owner;
};

/* Starts as {0}. */
struct mask {
    struct LIST_OF(struct mask_form) forms;
    size_t longest;
};

/*
 * Adds SECRET as it is, and as URLs, JSON, HTML and base64 would hold it. A stream may be cut at
 * a space, so each long word is added too. False if there is none.
 *
 * OWNER is a bit. The two functions below return those of the secrets that they have masked.
 */
MUST_USE bool mask_add(struct arena *arena, struct mask *mask, const char *secret, uint64_t owner);

/* Masks all of TEXT in place. */
uint64_t mask_apply(const struct mask *mask, struct buffer *text);

/* Text that comes in pieces. Starts as {0}. */
struct mask_stream {
    struct buffer window; /* the last bytes that have passed, unmasked, and those held back */
    size_t passed;
};

/*
 * Takes PIECE, and moves to OUT all but the last unfinished word. That is held back whether or not
 * it looks like a secret; otherwise the delay would tell a guest that its guess was right. Only the
 * last UNMARKED bytes may be held, since the protocol has marked an end before them.
 */
uint64_t mask_feed(const struct mask *mask, struct mask_stream *stream, struct bytes piece,
                   size_t unmarked, struct buffer *out);
