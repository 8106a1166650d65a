/* Follows the frames that a WebSocket server sends, so that masking delays no message. */
#pragma once

#include <stdint.h>

#include "launch/gate/mask.h"

/* Starts as {0}. */
struct websocket {
    uint64_t payload_left;
    struct mask_stream payloads;
};

/* Moves all from IN to OUT, masked, but for an unfinished frame header. Returns as mask_feed(). */
uint64_t websocket_pass(struct websocket *websocket, const struct mask *mask, struct buffer *in,
                        struct buffer *out);
