/* Gathering small writes to a pipe, each of which would wake its reader. */
#pragma once

#include "builder/tree/content.h"

/* Starts as {.fd = fd}. */
struct batch {
    int fd;
    struct buffer pending;
};

void batch_free(struct batch *batch);
#define AUTO_BATCH CLEANUP(batch_free)

/* A content_sink, whose context is the batch. */
MUST_USE bool batch_add(void *context, const void *data, size_t size, struct error *err);
MUST_USE bool batch_flush(struct batch *batch, struct error *err);
