/* Gives streams their turns. */
#include "launch/gate/turns.h"

#include "launch/gate/dial.h"
#include "launch/gate/flow.h"

static bool is_over(const struct gate_stream *stream)
{
    return stream->guest_has_ended && stream->peer.is_shut && !stream->dial &&
           (stream->has_ended || stream->is_abandoned);
}

static void take_turn(struct gate *gate, struct gate_stream *stream)
{
    if (!stream)
        return;
    if (stream->dial)
        dial_advance(gate, stream);
    if (!stream->has_closed)
        flow_advance(gate, stream);
    if (is_over(stream))
        streams_close(gate, stream, false);
    streams_forget_if_closed(gate, stream);
}

static bool backlog_can_move(const struct gate *gate)
{
    return gate->backlog.count > 0 && gate->link.frames.out.size < GATE_BACKLOG_MAX;
}

void turns_take(struct gate *gate)
{
    if (gate->wake_at <= gate->now)
        streams_wake_due(gate);

    /* Those that have waited for the link come first, so that each gets its share of it. */
    while (backlog_can_move(gate))
        take_turn(gate, streams_pop(gate, &gate->backlog));

    /* A stream that has moved gets another turn, and as a rule finds in it that it can rest. */
    for (int round = 0; round < 2; round++)
        for (size_t left = gate->ready.count; left > 0; left--)
            take_turn(gate, streams_pop(gate, &gate->ready));
}

bool turns_are_waiting(const struct gate *gate)
{
    return gate->ready.count > 0 || backlog_can_move(gate);
}
