/* Finds where the messages of a streamed body end, so that masking delays none of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct boundaries {
    const struct body_format *format; /* NULL if it marks no ends, or only with line ends */
    size_t unmarked;

    uint64_t header; /* as much of it as has come */
    unsigned header_size;
    uint64_t payload_left;

    bool is_in_string, is_escaped;
};

struct boundaries boundaries_start(const char *content_type);

/* Returns how many of the body's last bytes, PIECE included, come after the last end. */
size_t boundaries_advance(struct boundaries *boundaries, struct bytes piece);
