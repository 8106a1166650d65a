/* Pieces of guest memory that were checked, taken as one run of bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#include "base/attributes.h"

/* No part is empty. */
struct span {
    struct iovec *parts;
    size_t count;
    uint64_t size;
};

/* Each of these uses up the first SIZE bytes; or fails and does nothing, if there are fewer. */
MUST_USE bool span_skip(struct span *span, uint64_t size);
MUST_USE bool span_read(struct span *span, void *copy, size_t size);
MUST_USE bool span_write(struct span *span, const void *data, size_t size);

/* Takes off the last byte and gives its place; or NULL. */
uint8_t *span_cut_last(struct span *span);
