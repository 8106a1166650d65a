/* A client's end of one call. Every reply is taken to be hostile. Nothing here ever waits. */
#pragma once

#include "guest/executor/calls.h"
#include "launch/worker/frames.h"

/* A guest that copies a file is never silent for this long, unless it is stuck or hostile. */
#define LINK_SILENCE_MS 60000

/* Starts as {.wire.fd = CONNECTION}. */
struct call_link {
    struct wire wire;
    uint64_t unacknowledged; /* bytes of input */
    uint32_t consumed;       /* since it last gave credit */
    bool is_read;            /* the command has read from its stdin */
    bool is_done;
    uint32_t status; /* at most 255 */
};

/* Appends one part of a request. */
void link_add_part(struct buffer *parts, enum call_part letter, const char *text);

/* Refuses a request that is too long for one frame. */
MUST_USE bool link_request(struct call_link *link, enum call_frame verb, struct bytes parts,
                           struct error *err);

/* How much input may be sent now. Sending none ends the input. */
size_t link_input_room(const struct call_link *link);
void link_send_input(struct call_link *link, struct bytes data);

/*
 * After wire_receive(): gives the next frame of one of the reply's streams, or sets its type to 0.
 * A call that was cut or broken is an error.
 */
MUST_USE bool link_next(struct call_link *link, struct frame *frame_out, struct error *err);

/* What poll() is to wait for, after sending what can be sent. */
short link_flush(struct call_link *link);

void link_close(struct call_link *link);
