/* A split virtqueue (virtio 1.2, section 2.7), without indirect descriptors or event indexes. */
#pragma once

#include "monitor/devices/memory.h"
#include "monitor/devices/span.h"

#define QUEUE_SIZE_MAX 256

/* With the queue's size, this bounds the work for a notification. Linux sends 1.25 MiB at most. */
#define CHAIN_BYTES_MAX ((uint64_t)8 << 20)

/* The driver sets the first four while the queue is not ready. */
struct queue {
    uint64_t descriptors, available, used; /* the guest's addresses */
    uint32_t size;
    uint16_t next_available, next_used;
    bool is_ready;
};

/* One request's buffers. The spans point into `parts`, so a chain can't be copied. */
struct chain {
    bool is_present; /* or else the queue was empty */
    uint16_t head;
    struct span readable, writable;
    struct iovec parts[QUEUE_SIZE_MAX];
};

/* Checks what the driver has set, and makes the queue ready. The rest are for a ready queue. */
MUST_USE bool queue_start(struct queue *queue, struct memory *memory, struct error *err);

MUST_USE bool queue_take(struct queue *queue, struct memory *memory, struct chain *chain_out,
                         struct error *err);

/* Undoes the last queue_take(), for a chain that has to wait. */
void queue_put_back(struct queue *queue);

/* A chain that came just before a wish to be told brings no notification, so look once more. */
MUST_USE bool queue_want_notifications(const struct queue *queue, struct memory *memory, bool wants,
                                       struct error *err);

/* Gives a chain back with WRITTEN bytes in it. Sets *INTERRUPTS if the driver wants to be told. */
MUST_USE bool queue_finish(struct queue *queue, struct memory *memory, uint16_t head,
                           uint32_t written, bool *interrupts, struct error *err);
