/* The worker's end of the wire, as frames. Nothing here ever waits. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "guest/wire.h"

/* Starts as {.fd = SOCKET}, which it does not own. */
struct wire {
    int fd;
    struct buffer received, queue;
    size_t taken; /* how much of `received` was handed out */
    bool is_closed;
};

struct frame {
    unsigned type, subject;
    struct bytes payload; /* lasts until the next wire_receive() */
};

/* Queues a frame whose payload is SIZE bytes of FIXED and then TEXT, which may be NULL. */
void wire_send(struct wire *wire, enum wire_type type, unsigned subject, const void *fixed,
               size_t size, const char *text);

/* Writes as much of the queue as the guest takes. */
void wire_flush(struct wire *wire);

/* Reads what has arrived. Take all whole frames before the next call, to keep memory bounded. */
void wire_receive(struct wire *wire);

/* The same for DATA that came another way. */
void wire_add(struct wire *wire, struct bytes data);

/* Sets *FOUND_OUT to whether a whole frame was there. One that is too long is an error at once. */
MUST_USE bool wire_next(struct wire *wire, struct frame *frame_out, bool *found_out,
                        struct error *err);

void wire_free(struct wire *wire);
