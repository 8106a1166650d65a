/* A client's end of one call. */
#include "cli/client/link.h"

#include <poll.h>
#include <string.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

void link_add_part(struct buffer *parts, enum call_part letter, const char *text)
{
    buffer_append(parts, &(char){(char)letter}, 1);
    buffer_append(parts, text, strlen(text) + 1);
}

static void send_frame(struct call_link *link, enum call_frame type, const void *data, size_t size)
{
    wire_send(&link->wire, (enum wire_type)type, 0, data, size, NULL);
}

bool link_request(struct call_link *link, enum call_frame verb, struct bytes parts,
                  struct error *err)
{
    if (parts.size > WIRE_PAYLOAD_MAX)
        return error_set(err, ERROR_INVALID, "the request has %s, and may have %s",
                         units_size(parts.size).s, units_size(WIRE_PAYLOAD_MAX).s) ||
               error_help(err, "put the text in a file in the guest, and use that");
    send_frame(link, verb, parts.data, parts.size);
    return true;
}

/* Credit alone is no bound: a guest can give it for data that it never read. */
size_t link_input_room(const struct call_link *link)
{
    return link->wire.queue.size > 0 ? 0
                                     : SMALLER(CALL_WINDOW - link->unacknowledged, WIRE_PAYLOAD_MAX);
}

void link_send_input(struct call_link *link, struct bytes data)
{
    send_frame(link, data.size ? CALL_INPUT : CALL_INPUT_END, data.data, data.size);
    link->unacknowledged += data.size;
}

static bool explain_cut(uint64_t cause, struct bytes why, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return error_set(err, cause == CALL_CUT_REFUSED ? ERROR_UNTRUSTED : ERROR_FAILED, "%s",
                     text_printable(arena_copy(&arena, why.data, why.size)).s);
}

static bool take_other(struct call_link *link, const struct frame *frame, struct error *err)
{
    struct cursor cursor = cursor_over(frame->payload);
    uint64_t number = cursor_little_endian(&cursor, 4);

    if (frame->type == CALL_READING) {
        link->is_read = true;
    } else if (frame->type == CALL_CREDIT && !cursor.overrun && number <= link->unacknowledged) {
        link->unacknowledged -= number;
    } else if (frame->type == CALL_DONE && !cursor.overrun && number <= UINT8_MAX) {
        link->is_done = true;
        link->status = (uint32_t)number;
    } else if (frame->type == CALL_CUT) {
        return explain_cut(number, cursor.rest, err);
    } else {
        return error_set(err, ERROR_INVALID, "the guest sent a malformed frame of type %u",
                         frame->type);
    }
    return true;
}

bool link_next(struct call_link *link, struct frame *frame_out, struct error *err)
{
    bool is_found = true;

    if (link->consumed >= CALL_CREDIT_STEP) {
        send_frame(link, CALL_CREDIT, &link->consumed, sizeof link->consumed);
        link->consumed = 0;
    }
    while (is_found && !link->is_done) {
        if (!wire_next(&link->wire, frame_out, &is_found, err))
            return error_wrap(err, "the guest's reply");
        if (is_found && call_frame_takes_credit(frame_out->type)) {
            link->consumed += (uint32_t)(sizeof(struct wire_header) + frame_out->payload.size);
            return true;
        }
        if (is_found && !take_other(link, frame_out, err))
            return false;
    }
    frame_out->type = 0;
    return link->is_done || !link->wire.is_closed ||
           error_set(err, ERROR_FAILED, "the run ended before the call did");
}

short link_flush(struct call_link *link)
{
    wire_flush(&link->wire);
    return link->wire.queue.size ? POLLIN | POLLOUT : POLLIN;
}

void link_close(struct call_link *link)
{
    fd_close(&link->wire.fd);
    wire_free(&link->wire);
}
