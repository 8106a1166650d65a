/*
 * The bytes of one link, as docs/link.md has them: the handshake, the guest's frames, and the queue
 * of the gate's own.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "guest/relay/link.h"

/* Starts zeroed, but for a random challenge. */
struct link_frames {
    uint8_t challenge[LINK_NONCE_SIZE];
    struct buffer in, out;
    unsigned version;    /* of the last greeting, or 0 */
    bool is_open;        /* the relay has responded, so frames may pass */
    unsigned handshakes; /* that were completed */
    size_t searched;     /* how much of `in` the handshake has looked at */
    size_t taken;        /* where in `in` the next frame starts */
    bool awaits_close;   /* in version 1: the response is still among the frames to come */
};

struct link_frame {
    enum link_type type;
    uint16_t stream;
    struct bytes payload; /* valid until the next call */
};

enum link_frames_result {
    FRAMES_NONE,    /* more bytes are needed */
    FRAMES_OPENED,  /* a handshake is complete */
    FRAMES_FRAME,   /* of a type that the relay may send, with a fitting size and stream */
    FRAMES_RESTART, /* the relay has forgotten its streams, and begins another handshake */
    FRAMES_BROKEN,
};

enum link_frames_result link_frames_next(struct link_frames *frames, struct link_frame *frame_out);
void link_frames_put(struct link_frames *frames, enum link_type type, uint16_t stream,
                     struct bytes payload);

/* The payload is NAME, a NUL byte, and as much of CONTENT as fits. */
void link_frames_put_named(struct link_frames *frames, enum link_type type, uint16_t tag,
                           const char *name, struct bytes content);
void link_frames_free(struct link_frames *frames);
