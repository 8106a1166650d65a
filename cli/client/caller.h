/* A client's end of one call. Every reply is taken to be hostile. Nothing here ever waits. */
#pragma once

#include "launch/drive/request.h"

/* A guest that copies a file is never silent for this long, unless it is stuck or hostile. */
#define CALLER_SILENCE_MS 60000

/* Starts as {.wire.fd = CONNECTION}. */
struct caller {
    struct wire wire;
    uint64_t unacknowledged; /* bytes of input */
    uint32_t consumed;       /* since it last gave credit */
    bool is_read;            /* the command has read from its stdin */
    bool is_done;
    uint32_t status; /* at most 255 */
};

/* How much input may be sent now. Sending none ends the input. */
size_t caller_input_room(const struct caller *caller);
void caller_send_input(struct caller *caller, struct bytes data);

/*
 * After wire_receive(): gives the next frame of one of the reply's streams, or sets its type to 0.
 * A call that was cut or broken is an error.
 */
MUST_USE bool caller_next(struct caller *caller, struct frame *frame_out, struct error *err);

/* What poll() is to wait for, after sending what can be sent. */
short caller_flush(struct caller *caller);

void caller_close(struct caller *caller);
