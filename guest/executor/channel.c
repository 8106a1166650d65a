/* Frames from and to the host, on stdin and stdout. The host always reads, so writes may block. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest/executor/executor.h"

#define HEADER_SIZE sizeof(struct wire_header)
#define FRAME_SIZE_MAX (HEADER_SIZE + WIRE_PAYLOAD_MAX)

static char received[2 * FRAME_SIZE_MAX], queue[2 * FRAME_SIZE_MAX];
static size_t taken, received_size, queued;

bool channel_receive(void)
{
    memmove(received, received + taken, received_size - taken);
    received_size -= taken;
    taken = 0;

    ssize_t count = read(STDIN_FILENO, received + received_size, sizeof received - received_size);
    received_size += count > 0 ? (size_t)count : 0;
    return count > 0;
}

bool channel_next(struct wire_header *header_out, char **payload_out)
{
    size_t left = received_size - taken;

    if (left < HEADER_SIZE)
        return false;
    memcpy(header_out, received + taken, HEADER_SIZE);
    if (header_out->length > SMALLER(left - HEADER_SIZE, WIRE_PAYLOAD_MAX))
        return false;
    *payload_out = received + taken + HEADER_SIZE;
    taken += HEADER_SIZE + header_out->length;
    return true;
}

void channel_flush(void)
{
    for (size_t done = 0; done < queued;) {
        ssize_t count = write(STDOUT_FILENO, queue + done, queued - done);
        if (count < 0)
            exit(1);
        done += (size_t)count;
    }
    queued = 0;
}

static char *make_room(void)
{
    if (sizeof queue - queued < FRAME_SIZE_MAX)
        channel_flush();
    return queue + queued + HEADER_SIZE;
}

static void commit(enum call_frame type, unsigned number, size_t size)
{
    struct wire_header header = {(uint16_t)type, (uint16_t)number, (uint32_t)size};

    memcpy(queue + queued, &header, HEADER_SIZE);
    queued += HEADER_SIZE + size;
}

void channel_send(enum call_frame type, unsigned number, const void *payload, size_t size)
{
    memcpy(make_room(), size ? payload : "", size);
    commit(type, number, size);
}

ssize_t channel_forward(enum call_frame type, unsigned number, int fd, size_t limit)
{
    ssize_t count = read(fd, make_room(), SMALLER(limit, WIRE_PAYLOAD_MAX));

    if (count > 0)
        commit(type, number, (size_t)count);
    return count;
}
