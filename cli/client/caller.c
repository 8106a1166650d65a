/* A client's end of one call. */
#include "cli/client/caller.h"

#include <poll.h>
#include <string.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

static void send_frame(struct caller *caller, enum call_frame type, const void *data, size_t size)
{
    wire_send(&caller->wire, (enum wire_type)type, 0, data, size, NULL);
}

/* Credit alone is no bound: a guest can give it for data that it never read. */
size_t caller_input_room(const struct caller *caller)
{
    return caller->wire.queue.size > 0
               ? 0
               : SMALLER(CALL_WINDOW - caller->unacknowledged, WIRE_PAYLOAD_MAX);
}

void caller_send_input(struct caller *caller, struct bytes data)
{
    send_frame(caller, data.size ? CALL_INPUT : CALL_INPUT_END, data.data, data.size);
    caller->unacknowledged += data.size;
}

static bool explain_cut(uint64_t cause, struct bytes why, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return error_set(err, cause == CALL_CUT_REFUSED ? ERROR_UNTRUSTED : ERROR_FAILED, "%s",
                     text_printable(arena_copy(&arena, why.data, why.size)).s);
}

static bool take_other(struct caller *caller, const struct frame *frame, struct error *err)
{
    struct cursor cursor = cursor_over(frame->payload);
    uint64_t number = cursor_little_endian(&cursor, 4);

    if (frame->type == CALL_READING) {
        caller->is_read = true;
    } else if (frame->type == CALL_CREDIT && !cursor.overrun && number <= caller->unacknowledged) {
        caller->unacknowledged -= number;
    } else if (frame->type == CALL_DONE && !cursor.overrun && number <= UINT8_MAX) {
        caller->is_done = true;
        caller->status = (uint32_t)number;
    } else if (frame->type == CALL_CUT) {
        return explain_cut(number, cursor.rest, err);
    } else {
        return error_set(err, ERROR_INVALID, "the guest sent a malformed frame of type %u",
                         frame->type);
    }
    return true;
}

bool caller_next(struct caller *caller, struct frame *frame_out, struct error *err)
{
    bool is_found = true;

    if (caller->consumed >= CALL_CREDIT_STEP) {
        send_frame(caller, CALL_CREDIT, &caller->consumed, sizeof caller->consumed);
        caller->consumed = 0;
    }
    while (is_found && !caller->is_done) {
        if (!wire_next(&caller->wire, frame_out, &is_found, err))
            return error_wrap(err, "the guest's reply");
        if (is_found && call_frame_takes_credit(frame_out->type)) {
            caller->consumed += (uint32_t)(sizeof(struct wire_header) + frame_out->payload.size);
            return true;
        }
        if (is_found && !take_other(caller, frame_out, err))
            return false;
    }
    frame_out->type = 0;
    return caller->is_done || !caller->wire.is_closed ||
           error_set(err, ERROR_FAILED, "the run ended before the call did");
}

short caller_flush(struct caller *caller)
{
    wire_flush(&caller->wire);
    return caller->wire.queue.size ? POLLIN | POLLOUT : POLLIN;
}

void caller_close(struct caller *caller)
{
    fd_close(&caller->wire.fd);
    wire_free(&caller->wire);
}
