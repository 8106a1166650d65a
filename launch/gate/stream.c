/* The life of streams: their frames, their turns and their ends. flow.c moves their bytes. */
#include "launch/gate/stream.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "launch/gate/dial.h"
#include "launch/gate/flow.h"
#include "launch/gate/inspect.h"

struct stream *stream_create(struct gate *gate, uint16_t number)
{
    struct stream *stream = memory_resize(NULL, 1, sizeof *stream);

    *stream = (struct stream){.number = number,
                              .wake_at = NEVER,
                              .peer.fd = -1,
                              .own_credit = LINK_WINDOW,
                              .guest_credit = LINK_WINDOW};
    gate->streams[number] = stream;
    gate->open_count++;
    stream_wake(gate, number);
    return stream;
}

static void release(struct gate *gate, struct stream *stream, bool is_reset)
{
    dial_end(stream);
    inspect_end(stream);
    peer_close(&stream->peer, is_reset);
    shares_release(&gate->shares, stream->number);
    buffer_free(&stream->from_guest);
    buffer_free(&stream->to_peer);
    buffer_free(&stream->from_peer);
    buffer_free(&stream->to_guest);
    stream->has_closed = true;
    gate->open_count--;
}

static void close_stream(struct gate *gate, struct stream *stream, bool is_reset)
{
    if (stream->has_closed)
        return;
    release(gate, stream, is_reset);
    frames_put(&gate->frames, LINK_CLOSE, stream->number, (struct bytes){0});
}

void stream_abort(struct gate *gate, struct stream *stream)
{
    close_stream(gate, stream, true);
    stream_wake(gate, stream->number);
}

/* Only at the end of a frame or a turn, when nothing points to the stream any more. */
static void forget_if_closed(struct gate *gate, struct stream *stream)
{
    if (stream->has_closed && stream->guest_has_closed) {
        gate->streams[stream->number] = NULL;
        free(stream);
    }
}

struct event stream_event(const struct stream *stream, const char *name, const char *rule)
{
    return (struct event){.name = name,
                          .grant = stream->grant,
                          .rule = rule,
                          .host = stream->destination.host.s,
                          .port = stream->destination.port};
}

void stream_fail(struct gate *gate, struct stream *stream, const char *name, const char *rule,
                 const char *detail)
{
    struct event event = stream_event(stream, name, rule);

    event.detail = detail;
    record_and_explain(&gate->plan, &event);
    stream_abort(gate, stream);
}

static void queue_push(struct queue *queue, uint16_t number)
{
    if (!queue->holds[number])
        queue->numbers[(queue->first + queue->count++) % LINK_STREAM_COUNT] = number;
    queue->holds[number] = true;
}

static uint16_t queue_pop(struct queue *queue)
{
    uint16_t number = queue->numbers[queue->first];

    queue->first = (queue->first + 1) % LINK_STREAM_COUNT;
    queue->count--;
    queue->holds[number] = false;
    return number;
}

void stream_wake(struct gate *gate, uint16_t number)
{
    queue_push(&gate->ready, number);
}

void stream_await_link(struct gate *gate, const struct stream *stream)
{
    queue_push(&gate->backlog, stream->number);
}

void stream_wake_at(struct gate *gate, struct stream *stream, uint64_t time)
{
    stream->wake_at = SMALLER(stream->wake_at, time);
    gate->wake_at = SMALLER(gate->wake_at, time);
}

static bool take_data(struct stream *stream, struct bytes data)
{
    if (stream->guest_has_ended || data.size > stream->guest_credit)
        return false;
    stream->guest_credit -= (uint32_t)data.size;
    if (!stream->has_closed)
        buffer_append(&stream->from_guest, data.data, data.size);
    return true;
}

static bool take_credit(struct stream *stream, struct bytes payload)
{
    struct cursor cursor = cursor_over(payload);
    uint64_t credit = stream->own_credit + cursor_little_endian(&cursor, 4);

    stream->own_credit = (uint32_t)credit;
    return credit <= LINK_WINDOW;
}

bool stream_hear_guest(struct gate *gate, const struct frame *frame)
{
    struct stream *stream = gate->streams[frame->stream];

    if (!stream || stream->guest_has_closed)
        return false;
    stream_wake(gate, stream->number);
    if (frame->type == LINK_DATA)
        return take_data(stream, frame->payload);
    if (frame->type == LINK_CREDIT)
        return take_credit(stream, frame->payload);
    if (frame->type == LINK_END) {
        stream->guest_has_ended = true;
        return true;
    }
    stream->guest_has_closed = true;
    /* What the guest sent before it ended is still delivered, as it would be over TCP. */
    if (!stream->guest_has_ended || !stream->has_ended)
        close_stream(gate, stream, true);
    forget_if_closed(gate, stream);
    return true;
}

void stream_hear_peer(struct gate *gate, uint16_t number)
{
    struct stream *stream = gate->streams[number];

    if (stream) {
        stream->peer.may_read = stream->peer.may_write = true;
        stream_wake(gate, number);
    }
}

static void take_turn(struct gate *gate, struct stream *stream)
{
    if (!stream)
        return;
    if (stream->dial)
        dial_advance(gate, stream);
    if (!stream->has_closed)
        flow_advance(gate, stream);
    if (stream->has_ended && stream->guest_has_ended && stream->peer.is_shut)
        close_stream(gate, stream, false);
    forget_if_closed(gate, stream);
}

static void wake_due(struct gate *gate)
{
    gate->wake_at = NEVER;
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        struct stream *stream = gate->streams[i];

        if (stream && stream->wake_at <= gate->now) {
            stream->wake_at = NEVER;
            stream_wake(gate, (uint16_t)i);
        } else if (stream) {
            gate->wake_at = SMALLER(gate->wake_at, stream->wake_at);
        }
    }
}

void streams_take_turns(struct gate *gate)
{
    if (gate->wake_at <= gate->now)
        wake_due(gate);

    /* Those that have waited for the link come first, so that each gets its share of it. */
    while (streams_can_use_link(gate))
        take_turn(gate, gate->streams[queue_pop(&gate->backlog)]);
    for (size_t left = gate->ready.count; left > 0; left--)
        take_turn(gate, gate->streams[queue_pop(&gate->ready)]);
}

bool streams_can_use_link(const struct gate *gate)
{
    return gate->backlog.count > 0 && gate->frames.out.size < GATE_BACKLOG_MAX;
}

void streams_wake_all(struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++)
        if (gate->streams[i])
            stream_wake(gate, (uint16_t)i);
}

void streams_close_lost(struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        struct stream *stream = gate->streams[i];

        if (stream && !stream->has_closed && (stream->uses & ~gate->rules.active))
            stream_fail(gate, stream, "denied", "grant-not-in-force", "its connection was closed");
    }
}

void stream_drop(struct gate *gate, struct stream *stream)
{
    if (!stream->has_closed)
        release(gate, stream, true);
    gate->streams[stream->number] = NULL;
    free(stream);
}

bool streams_are_sending(const struct gate *gate)
{
    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        const struct stream *stream = gate->streams[i];

        if (stream && !stream->peer.is_shut &&
            (stream->from_guest.size + stream->to_peer.size > 0 || gate->ready.holds[i] ||
             (stream->inspection && inspect_is_sending(stream))))
            return true;
    }
    return false;
}
