/* The worker's end of the wire, as frames. */
#include "launch/worker/frames.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cursor.h"

#define RECEIVE_SIZE (2 * WIRE_PAYLOAD_MAX)

void wire_send(struct wire *wire, enum wire_type type, unsigned subject, const void *fixed,
               size_t size, const char *text)
{
    size_t text_size = text ? strlen(text) : 0;
    struct wire_header header = {(uint16_t)type, (uint16_t)subject, (uint32_t)(size + text_size)};

    buffer_append(&wire->queue, &header, sizeof header);
    buffer_append(&wire->queue, fixed, size);
    buffer_append(&wire->queue, text, text_size);
}

void wire_flush(struct wire *wire)
{
    if (wire->queue.size == 0)
        return;
    ssize_t count = send(wire->fd, wire->queue.data, wire->queue.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0)
        buffer_consume(&wire->queue, (size_t)count);
    else if (errno != EAGAIN)
        buffer_clear(&wire->queue); /* the monitor has gone, which reading will show */
}

void wire_add(struct wire *wire, struct bytes data)
{
    buffer_consume(&wire->received, wire->taken);
    wire->taken = 0;
    buffer_append(&wire->received, data.data, data.size);
}

void wire_receive(struct wire *wire)
{
    wire_add(wire, (struct bytes){0});

    ssize_t count =
        recv(wire->fd, buffer_reserve(&wire->received, RECEIVE_SIZE), RECEIVE_SIZE, MSG_DONTWAIT);
    if (count > 0)
        buffer_commit(&wire->received, (size_t)count);
    else if (count == 0 || errno != EAGAIN)
        wire->is_closed = true;
}

bool wire_next(struct wire *wire, struct frame *frame_out, bool *found_out, struct error *err)
{
    struct cursor cursor = cursor_over(buffer_bytes(&wire->received));

    cursor_take(&cursor, wire->taken);
    frame_out->type = (unsigned)cursor_little_endian(&cursor, 2);
    frame_out->subject = (unsigned)cursor_little_endian(&cursor, 2);
    uint64_t length = cursor_little_endian(&cursor, 4);
    if (length > WIRE_PAYLOAD_MAX)
        return error_set(err, ERROR_INVALID, "a frame of %" PRIu64 " bytes, where %u is the most",
                         length, WIRE_PAYLOAD_MAX);
    frame_out->payload = cursor_take(&cursor, length);
    *found_out = !cursor.overrun;
    if (*found_out)
        wire->taken += sizeof(struct wire_header) + length;
    return true;
}

void wire_free(struct wire *wire)
{
    buffer_free(&wire->received);
    buffer_free(&wire->queue);
}
