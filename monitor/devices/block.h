/*
 * A virtio disk (virtio 1.2, section 5.2). This decides what a request means; its caller does that
 * to the file between block_take() and block_finish(), and holds no lock meanwhile.
 */
#pragma once

#include "monitor/devices/virtio.h"

struct block {
    struct virtio virtio;
    uint64_t sectors;
    bool is_writable;
};

enum block_verb {
    BLOCK_NONE, /* no request waits */
    BLOCK_READ,
    BLOCK_WRITE,
    BLOCK_FLUSH,
    BLOCK_DISCARD,
    BLOCK_ZERO,
    BLOCK_REFUSE, /* it is to fail */
    BLOCK_UNKNOWN,
};

enum block_outcome { BLOCK_DONE, BLOCK_FAILED, BLOCK_UNSUPPORTED };

struct block_request {
    enum block_verb verb;
    uint64_t offset, size; /* in bytes, and within the disk */
    struct span data;      /* of a read or a write: that many bytes */

    struct chain chain;
    uint8_t *status;
    uint64_t epoch;
};

/* Bytes past the last whole sector are not part of it. */
struct block block_make(uint64_t size, bool is_writable);

MUST_USE bool block_take(struct block *block, struct memory *memory,
                         struct block_request *request_out, struct error *err);
MUST_USE bool block_finish(struct block *block, struct memory *memory,
                           const struct block_request *request, enum block_outcome outcome,
                           struct error *err);
