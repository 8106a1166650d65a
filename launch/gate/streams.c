/* The table of streams: their frames, their queues and their ends. */
#include "launch/gate/streams.h"

#include <stdlib.h>

#include "base/cursor.h"

struct gate_stream *streams_create(struct gate *gate, uint16_t number)
{
    struct gate_stream *stream = memory_resize(NULL, 1, sizeof *stream);

    *stream = (struct gate_stream){.number = number,
                                   .wake_at = NEVER,
                                   .peer.fd = -1,
                                   .own_credit = LINK_WINDOW,
                                   .guest_credit = LINK_WINDOW};
    gate->streams[number] = stream;
    gate->open_count++;
    streams_wake(gate, number);
    return stream;
}

static void release(struct gate *gate, struct gate_stream *stream, bool is_reset)
{
    stream_release(stream, is_reset);
    shares_release(&gate->shares, stream->number);
    shares_release(&gate->family_connections, stream->number);
    gate->extra_credit -= stream->extra_credit;
    gate->open_count--;
}

void streams_close(struct gate *gate, struct gate_stream *stream, bool is_reset)
{
    if (stream->has_closed)
        return;
    release(gate, stream, is_reset);
    link_frames_put(&gate->link.frames, LINK_CLOSE, stream->number, (struct bytes){0});
}

void streams_abort(struct gate *gate, struct gate_stream *stream)
{
    streams_close(gate, stream, true);
    streams_wake(gate, stream->number);
}

void streams_forget_if_closed(struct gate *gate, struct gate_stream *stream)
{
    if (stream->has_closed && stream->guest_has_closed) {
        gate->streams[stream->number] = NULL;
        free(stream);
    }
}

void streams_fail(struct gate *gate, struct gate_stream *stream, const char *name, const char *rule,
                  const char *detail)
{
    struct gate_event event = stream_event(stream, name, rule);

    event.detail = detail;
    record_and_explain(&gate->plan, &event);
    streams_abort(gate, stream);
}

static void queue_push(struct stream_queue *queue, uint16_t number)
{
    if (!queue->holds[number])
        queue->numbers[(queue->first + queue->count++) % LINK_STREAM_COUNT] = number;
    queue->holds[number] = true;
}

struct gate_stream *streams_pop(struct gate *gate, struct stream_queue *queue)
{
    uint16_t number = queue->numbers[queue->first];

    queue->first = (queue->first + 1) % LINK_STREAM_COUNT;
    queue->count--;
    queue->holds[number] = false;
    return gate->streams[number];
}

void streams_wake(struct gate *gate, uint16_t number)
{
    queue_push(&gate->ready, number);
}

void streams_await_link(struct gate *gate, const struct gate_stream *stream)
{
    queue_push(&gate->backlog, stream->number);
}

void streams_wake_at(struct gate *gate, struct gate_stream *stream, uint64_t time)
{
    stream->wake_at = SMALLER(stream->wake_at, time);
    gate->wake_at = SMALLER(gate->wake_at, time);
}

static bool take_data(struct gate_stream *stream, struct bytes data)
{
    if (stream->guest_has_ended || data.size > stream->guest_credit)
        return false;
    stream->guest_credit -= (uint32_t)data.size;
    if (!stream->has_closed)
        buffer_append(&stream->from_guest, data.data, data.size);
    return true;
}

static bool take_credit(struct gate_stream *stream, struct bytes payload)
{
    struct cursor cursor = cursor_over(payload);
    uint64_t credit = stream->own_credit + cursor_little_endian(&cursor, 4);

    stream->own_credit = (uint32_t)credit;
    return credit <= LINK_WINDOW;
}

bool streams_hear_guest(struct gate *gate, const struct link_frame *frame)
{
    struct gate_stream *stream = gate->streams[frame->stream];

    if (!stream || stream->guest_has_closed)
        return false;
    streams_wake(gate, stream->number);
    stream->active_at = gate->now;
    if (frame->type == LINK_DATA)
        return take_data(stream, frame->payload);
    if (frame->type == LINK_CREDIT)
        return take_credit(stream, frame->payload);
    if (frame->type == LINK_END) {
        stream->guest_has_ended = true;
        return true;
    }
    stream->is_abandoned = true;
    if (frame->type == LINK_ABANDON)
        return stream->guest_has_ended;
    stream->guest_has_closed = true;
    /* What the guest sent before it ended is still delivered, as it would be over TCP. */
    if (!stream->guest_has_ended || !stream->has_ended)
        streams_close(gate, stream, true);
    streams_forget_if_closed(gate, stream);
    return true;
}

void streams_hear_peer(struct gate *gate, uint16_t number, bool is_unusual)
{
    struct gate_stream *stream = gate->streams[number];

    if (stream) {
        stream->peer.may_read = stream->peer.may_write = true;
        stream->peer.is_unusual |= is_unusual;
        streams_wake(gate, number);
    }
}

void streams_wake_due(struct gate *gate)
{
    gate->wake_at = NEVER;
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        struct gate_stream *stream = gate->streams[i];

        if (stream && stream->wake_at <= gate->now) {
            stream->wake_at = NEVER;
            streams_wake(gate, (uint16_t)i);
        } else if (stream) {
            gate->wake_at = SMALLER(gate->wake_at, stream->wake_at);
        }
    }
}

void streams_wake_all(struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++)
        if (gate->streams[i])
            streams_wake(gate, (uint16_t)i);
}

void streams_close_lost(struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        struct gate_stream *stream = gate->streams[i];

        if (stream && !stream->has_closed && (stream->uses & ~gate->rules.active))
            streams_fail(gate, stream, "denied", "grant-not-in-force", "its connection was closed");
    }
}

void streams_drop(struct gate *gate, struct gate_stream *stream)
{
    if (!stream->has_closed)
        release(gate, stream, true);
    gate->streams[stream->number] = NULL;
    free(stream);
}

void streams_drop_all(struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++)
        if (gate->streams[i])
            streams_drop(gate, gate->streams[i]);
}

bool streams_have_unsent(const struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++)
        if (gate->streams[i] && stream_has_unsent(gate->streams[i]))
            return true;
    return false;
}
