/* Peers that stop reading. */
#include "launch/gate/stall.h"

#include "base/units.h"

/* Long enough for TCP to recover from several lost segments. */
#define CHECK_US ((uint64_t)5 * 1000 * 1000)

/* More than the two sockets between a program and the relay can hold. */
#define EXTRA_CREDIT_MAX (12 * MIB)
#define ALL_EXTRA_CREDIT_MAX (8 * EXTRA_CREDIT_MAX)

/* Two minutes. */
#define BLIND_CHECKS_MAX 24

static void count_stalls(struct gate *gate, struct gate_stream *stream)
{
    struct stream_stall *stall = &stream->stall;
    bool is_due = stall->check_at <= gate->now;

    if (is_due || stall->count > 0) {
        uint64_t acknowledged = peer_acknowledged(&stream->peer);

        if (stall->check_at == 0 || acknowledged != stall->acknowledged)
            *stall = (struct stream_stall){gate->now + CHECK_US, acknowledged, 0};
        else if (is_due)
            *stall = (struct stream_stall){gate->now + CHECK_US, acknowledged, stall->count + 1};
    }
    streams_wake_at(gate, stream, stall->check_at);
}

/* A relay of version 1 says that the application has ended only once it has emptied its sockets. */
static bool may_hide_the_end(const struct gate *gate, const struct gate_stream *stream)
{
    return gate->link.frames.version == 1 && stream->guest_credit == 0 &&
           !stream->guest_has_ended && !stream->dial && stream->to_peer.size > 0;
}

void stall_check(struct gate *gate, struct gate_stream *stream)
{
    if (!stream_has_unsent(stream)) {
        stream->stall = (struct stream_stall){0};
        return;
    }
    count_stalls(gate, stream);
    if (stream->stall.count == 0)
        return;

    bool is_blind = !gate->link.is_draining && may_hide_the_end(gate, stream);
    if (is_blind && stream->extra_credit < EXTRA_CREDIT_MAX &&
        gate->extra_credit < ALL_EXTRA_CREDIT_MAX) {
        stream->extra_credit += LINK_WINDOW;
        gate->extra_credit += LINK_WINDOW;
        streams_wake(gate, stream->number);
    } else if (gate->link.is_draining || (is_blind && stream->stall.count >= BLIND_CHECKS_MAX)) {
        streams_fail(gate, stream, "failed", "undelivered", NULL);
    }
}
