/* Pieces of guest memory that were checked, taken as one run of bytes. */
#include "monitor/devices/span.h"

#include <string.h>

#include "monitor/devices/memory.h"

/* Copies to COPY or from DATA on the way, unless they are NULL. */
static bool advance(struct span *span, uint64_t size, uint8_t *copy, const uint8_t *data)
{
    if (size > span->size)
        return false;
    span->size -= size;
    for (uint64_t done = 0; done < size;) {
        struct iovec *part = span->parts;
        size_t step = SMALLER(size - done, part->iov_len);

        if (copy)
            memory_copy_out(copy + done, part->iov_base, step);
        if (data)
            memcpy(part->iov_base, data + done, step);
        done += step;
        *part = (struct iovec){(uint8_t *)part->iov_base + step, part->iov_len - step};
        if (part->iov_len == 0) {
            span->parts++;
            span->count--;
        }
    }
    return true;
}

bool span_skip(struct span *span, uint64_t size)
{
    return advance(span, size, NULL, NULL);
}

bool span_read(struct span *span, void *copy, size_t size)
{
    return advance(span, size, copy, NULL);
}

bool span_write(struct span *span, const void *data, size_t size)
{
    return advance(span, size, NULL, data);
}

uint8_t *span_cut_last(struct span *span)
{
    if (span->size == 0)
        return NULL;

    struct iovec *last = &span->parts[span->count - 1];
    span->size--;
    if (--last->iov_len == 0)
        span->count--;
    return (uint8_t *)last->iov_base + last->iov_len;
}
