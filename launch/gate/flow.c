/* Moves one stream's bytes. */
#include "launch/gate/flow.h"

#include "launch/gate/budget.h"
#include "launch/gate/handshake.h"
#include "launch/gate/inspect.h"
#include "launch/gate/stall.h"

/* An idle stream keeps no large buffers. */
#define IDLE_CAPACITY_MAX (3 * STREAM_PORTION)

static void hand_over(struct buffer *from, struct buffer *to)
{
    if (to->size == 0) {
        struct buffer empty = *to;
        *to = *from;
        *from = empty;
    }
}

/* No byte of the guest's leaves before it is known whether they start with a ClientHello. */
static void judge_hello(struct gate *gate, struct gate_stream *stream)
{
    struct host_name named;

    stream->hello =
        client_hello_judge(buffer_bytes(&stream->from_guest), &stream->destination, &named);
    if (stream->hello == HELLO_OTHER_NAME)
        streams_fail(gate, stream, "denied", "other-server-name", named.s);
    else if (stream->hello == HELLO_MALFORMED)
        streams_fail(gate, stream, "denied", "malformed-tls", NULL);
    else if (stream->hello == HELLO_UNKNOWN && stream->guest_has_ended)
        buffer_clear(&stream->from_guest);
}

static void take_from_guest(struct gate *gate, struct gate_stream *stream)
{
    if (stream->hello == HELLO_UNKNOWN)
        judge_hello(gate, stream);
    if (stream->has_closed || stream->hello == HELLO_UNKNOWN)
        return;
    if (stream->inspection)
        inspect_requests(gate, stream);
    else
        hand_over(&stream->from_guest, &stream->to_peer);
}

static void return_credit(struct gate *gate, struct gate_stream *stream)
{
    uint32_t passed_on = LINK_WINDOW + stream->extra_credit - stream->guest_credit -
                         (uint32_t)stream->from_guest.size;

    if (passed_on >= LINK_CREDIT_STEP && !stream->guest_has_ended) {
        link_frames_put(&gate->link.frames, LINK_CREDIT, stream->number,
                        (struct bytes){(const char *)&passed_on, sizeof passed_on});
        stream->guest_credit += passed_on;
    }
}

/* Returns whether any byte moved. */
static bool trade_with_peer(struct gate *gate, struct gate_stream *stream)
{
    struct peer *peer = &stream->peer;
    bool wants_write = stream->to_peer.size > 0 && (peer->may_write || peer->is_shut);
    bool wants_read = peer->may_read && !peer->has_ended && stream->to_guest.size == 0 &&
                      stream->from_peer.size < STREAM_PORTION;
    size_t allowed = wants_write || wants_read ? budget_allow_bytes(gate, stream) : 0;

    if (stream->has_closed)
        return false;
    size_t sent = peer_write(peer, &stream->to_peer, allowed);
    size_t received =
        wants_read ? peer_read(peer, &stream->from_peer, allowed - SMALLER(allowed, sent)) : 0;

    budget_charge_bytes(gate, stream, sent, received);
    return sent + received > 0 || (wants_write && stream->to_peer.size == 0);
}

static bool give_to_guest(struct gate *gate, struct gate_stream *stream)
{
    struct buffer *data = &stream->to_guest;
    size_t size = SMALLER(SMALLER(data->size, stream->own_credit), STREAM_PORTION);

    if (size == 0)
        return false;
    if (gate->link.frames.out.size >= GATE_BACKLOG_MAX) {
        streams_await_link(gate, stream);
        return false;
    }
    link_frames_put(&gate->link.frames, LINK_DATA, stream->number,
                    (struct bytes){data->data, size});
    stream->own_credit -= (uint32_t)size;
    buffer_consume(data, size);
    return true;
}

/*
 * The guest learns of the peer's end, or of its failure, after the last byte before that. A reset
 * after a whole reply becomes an end, since it would keep a program that is still sending from
 * reading that reply. What that program sends is dropped.
 */
static void pass_on_end(struct gate *gate, struct gate_stream *stream)
{
    if (!stream->peer.has_ended || stream->to_guest.size + stream->from_peer.size > 0)
        return;
    if (stream->peer.is_broken &&
        !(stream->inspection && exchange_is_settled(&stream->inspection->exchange))) {
        streams_abort(gate, stream);
    } else if (!stream->has_ended) {
        link_frames_put(&gate->link.frames, LINK_END, stream->number, (struct bytes){0});
        stream->has_ended = true;
    }
}

static void shrink_if_idle(struct buffer *buffer)
{
    if (buffer->size == 0 && buffer->capacity > IDLE_CAPACITY_MAX)
        buffer_free(buffer);
}

void flow_advance(struct gate *gate, struct gate_stream *stream)
{
    bool has_moved = false;

    take_from_guest(gate, stream);
    if (!stream->has_closed && !stream->dial &&
        (!stream->inspection || handshake_clear_peer(gate, stream))) {
        has_moved = trade_with_peer(gate, stream);
        if (stream->guest_has_ended && !stream_has_unsent(stream))
            peer_shut(&stream->peer);
    }
    if (stream->inspection)
        inspect_replies(gate, stream);
    else
        hand_over(&stream->from_peer, &stream->to_guest);
    if (stream->has_closed)
        return;

    has_moved |= give_to_guest(gate, stream);
    return_credit(gate, stream);
    pass_on_end(gate, stream);
    if (has_moved) {
        stream->active_at = gate->now;
        streams_wake(gate, stream->number);
    } else if (!stream->has_closed) {
        shrink_if_idle(&stream->from_guest);
        shrink_if_idle(&stream->to_peer);
        stall_check(gate, stream);
    }
}
