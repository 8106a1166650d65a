/* The caps on a stream. */
#include "launch/gate/budget.h"

enum {
    SECOND_MS = 1000,

    /* A throttled stream moves at least this much a turn, or a second's worth if that is less. */
    THROTTLED_PORTION = 4096,
};

struct cap {
    const char *rule;
    struct meter meter;
};

const char *budget_admit(struct gate *gate, struct stream *stream)
{
    uint64_t shared_cap = gate->policy.destination_traffic.connections;

    if (gate->open_count > gate->policy.run_traffic.connections)
        return "run-connections";
    if (gate->bytes >= gate->policy.run_traffic.bytes)
        return "run-bytes";
    if (stream->grant->kind == GRANT_EGRESS) {
        stream->share = shares_find(&gate->shares, &stream->destination);
        if (shared_cap != LIMIT_NONE &&
            !shares_claim(&gate->shares, stream->number, &stream->destination, shared_cap))
            return "destination-connections";
    }
    gate->grants[gate_index_of(gate, stream->grant)].connections++;
    return NULL;
}

/* The least that any of the caps has available, or 0 if that is below WANTED. */
static uint64_t available(struct gate *gate, struct stream *stream, const struct cap *caps,
                          size_t count, uint64_t wanted)
{
    uint64_t least = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const struct meter *meter = &caps[i].meter;
        uint64_t units = meter_available(meter, gate->now);

        if (units < SMALLER(wanted, meter->count)) {
            struct event event = stream_event(stream, "delayed", caps[i].rule);
            stream->has_waited = stream->has_waited || record_event(&gate->plan, &event);
            stream_wake_at(gate, stream, meter_ready_at(meter, wanted, gate->now));
            return 0;
        }
        least = SMALLER(least, units);
    }
    return least;
}

bool budget_take_turn(struct gate *gate, struct stream *stream, const struct grant *grant)
{
    struct cap caps[3] = {{"run-rate", {&gate->rate, gate->policy.run_traffic.rate, SECOND_MS}}};
    size_t count = 1;

    if (stream->share)
        caps[count++] =
            (struct cap){"destination-rate",
                         {&stream->share->rate, gate->policy.destination_traffic.rate, SECOND_MS}};
    if (grant && grant->rate_count > 0)
        caps[count++] = (struct cap){"grant-rate",
                                     {&gate->grants[gate_index_of(gate, grant)].rate,
                                      grant->rate_count, grant->rate_period_ms}};
    if (available(gate, stream, caps, count, 1) == 0)
        return false;
    for (size_t i = 0; i < count; i++)
        meter_charge(&caps[i].meter, 1, gate->now);
    return true;
}

static size_t list_bandwidths(struct gate *gate, const struct stream *stream, struct cap caps[2])
{
    caps[0] = (struct cap){"run-bandwidth",
                           {&gate->bandwidth, gate->policy.run_traffic.bandwidth, SECOND_MS}};
    if (!stream->share)
        return 1;
    caps[1] = (struct cap){
        "destination-bandwidth",
        {&stream->share->bandwidth, gate->policy.destination_traffic.bandwidth, SECOND_MS}};
    return 2;
}

size_t budget_allow_bytes(struct gate *gate, struct stream *stream)
{
    struct cap caps[2];
    size_t count = list_bandwidths(gate, stream, caps);
    uint64_t total = gate->policy.run_traffic.bytes;

    if (gate->bytes >= total) {
        stream_fail(gate, stream, "denied", "run-bytes", NULL);
        return 0;
    }
    uint64_t allowed = available(gate, stream, caps, count, THROTTLED_PORTION);
    return SMALLER(SMALLER(allowed, total - gate->bytes), STREAM_PORTION);
}

void budget_charge_bytes(struct gate *gate, struct stream *stream, size_t sent, size_t received)
{
    struct grant_state *state = &gate->grants[gate_index_of(gate, stream->grant)];
    struct cap caps[2];
    size_t count = sent + received > 0 ? list_bandwidths(gate, stream, caps) : 0;

    for (size_t i = 0; i < count; i++)
        meter_charge(&caps[i].meter, sent + received, gate->now);
    gate->bytes += sent + received;
    state->bytes_sent += sent;
    state->bytes_received += received;
}
