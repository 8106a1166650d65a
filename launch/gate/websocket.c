/* Follows the frames that a WebSocket server sends (RFC 6455, section 5.2). */
#include "launch/gate/websocket.h"

#include "base/cursor.h"

enum { HAS_KEY = 0x80, KEY_SIZE = 4, LENGTH_BITS = 0x7f, LENGTH_IN_2 = 126, LENGTH_IN_8 = 127 };

static uint64_t read_header(struct cursor *cursor)
{
    uint64_t start = cursor_big_endian(cursor, 2);
    uint64_t length = start & LENGTH_BITS;

    if (length >= LENGTH_IN_2)
        length = cursor_big_endian(cursor, length == LENGTH_IN_8 ? 8 : 2);
    cursor_take(cursor, start & HAS_KEY ? KEY_SIZE : 0);
    return length;
}

uint64_t websocket_pass(struct websocket *websocket, const struct mask *mask, struct buffer *in,
                        struct buffer *out)
{
    struct cursor cursor = cursor_over(buffer_bytes(in));
    uint64_t masked = 0;

    while (cursor.rest.size > 0) {
        if (websocket->payload_left > 0) {
            struct bytes piece =
                cursor_take(&cursor, SMALLER(websocket->payload_left, cursor.rest.size));
            websocket->payload_left -= piece.size;
            masked |= mask_feed(mask, &websocket->payloads, piece,
                                websocket->payload_left ? SIZE_MAX : 0, out);
            continue;
        }
        struct cursor ahead = cursor;
        uint64_t length = read_header(&ahead);
        if (ahead.overrun)
            break;
        buffer_append(out, cursor.rest.data, cursor.rest.size - ahead.rest.size);
        websocket->payload_left = length;
        cursor = ahead;
    }
    buffer_consume(in, in->size - cursor.rest.size);
    return masked;
}
