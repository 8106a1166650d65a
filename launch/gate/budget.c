/* The caps on a stream. */
#include "launch/gate/budget.h"

#include "base/text.h"

enum {
    SECOND_MS = 1000,

    /* A throttled stream moves at least this much a turn, or a second's worth if that is less. */
    THROTTLED_PORTION = 4096,

    /* Where the policy sets no cap on a run's connections. It bounds the gate's memory too. */
    BUILT_IN_CONNECTIONS = 512,

    /* A policy's cap may be so small that every connection under it is awaiting its reply. */
    RECLAIM_QUIET_US = 5 * 1000 * 1000,
};

struct budget_cap {
    const char *rule;
    struct meter meter;
};

/* A relay of version 1 does not say whether a program still reads a stream that it has ended. */
static bool may_reclaim(const struct gate *gate, const struct gate_stream *stream)
{
    return !stream->has_closed && stream->guest_has_ended && !stream->dial &&
           (stream->is_abandoned || gate->link.frames.version == 1) &&
           (!stream_has_unsent(stream) || stream->stall.count > 0);
}

static bool leads_to(const struct gate_stream *stream, const struct destination *destination)
{
    return stream->destination.port == destination->port &&
           text_equal(stream->destination.host.s, destination->host.s);
}

/* Closes the stream that has been quiet longest, if for QUIET_US; to DESTINATION unless NULL. */
static bool reclaim(struct gate *gate, const struct destination *destination, uint64_t quiet_us)
{
    struct gate_stream *oldest = NULL;

    for (size_t i = 0; i < LINK_STREAM_COUNT; i++) {
        struct gate_stream *stream = gate->streams[i];

        if (stream && may_reclaim(gate, stream) &&
            (!destination || leads_to(stream, destination)) &&
            (!oldest || stream->active_at < oldest->active_at))
            oldest = stream;
    }
    if (!oldest || gate->now - oldest->active_at < quiet_us)
        return false;

    struct gate_event event = stream_event(oldest, "failed", "reclaimed");
    record_and_explain(&gate->plan, &event);
    streams_close(gate, oldest, stream_has_unsent(oldest));
    streams_wake(gate, oldest->number);
    return true;
}

static bool claim_share(struct gate *gate, const struct gate_stream *stream)
{
    uint64_t cap = gate->policy.destination_traffic.connections;

    return cap == LIMIT_NONE ||
           shares_claim(&gate->shares, stream->number, &stream->destination, cap);
}

static bool claim_in_family(struct gate *gate, const struct gate_stream *stream)
{
    uint64_t cap = gate->policy.run_traffic.connections;

    return cap == LIMIT_NONE || gate->family_connections.fd < 0 ||
           shares_claim(&gate->family_connections, stream->number, &(struct destination){0}, cap);
}

const char *budget_admit(struct gate *gate, struct gate_stream *stream)
{
    uint64_t cap = gate->policy.run_traffic.connections;

    if (gate->spent->bytes >= gate->policy.run_traffic.bytes)
        return "run-bytes";
    if (cap == LIMIT_NONE && gate->open_count > BUILT_IN_CONNECTIONS && !reclaim(gate, NULL, 0))
        return "built-in-connections";
    if (gate->open_count > cap && !reclaim(gate, NULL, RECLAIM_QUIET_US))
        return "run-connections";
    if (!claim_in_family(gate, stream) &&
        !(reclaim(gate, NULL, RECLAIM_QUIET_US) && claim_in_family(gate, stream)))
        return "run-connections";
    if (stream->grant->kind == GRANT_EGRESS) {
        stream->share = shares_find(&gate->shares, &stream->destination);
        if (!claim_share(gate, stream) &&
            !(reclaim(gate, &stream->destination, RECLAIM_QUIET_US) && claim_share(gate, stream)))
            return "destination-connections";
    }
    gate->grants[gate_index_of(gate, stream->grant)].connections++;
    return NULL;
}

/* The least that any of the caps has available, or 0 if that is below WANTED. */
static uint64_t available(struct gate *gate, struct gate_stream *stream,
                          const struct budget_cap *caps, size_t count, uint64_t wanted)
{
    uint64_t least = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const struct meter *meter = &caps[i].meter;
        uint64_t units = meter_available(meter, gate->now);

        if (units < SMALLER(wanted, meter->count)) {
            struct gate_event event = stream_event(stream, "delayed", caps[i].rule);
            stream->has_waited = stream->has_waited || record_event(&gate->plan, &event);
            streams_wake_at(gate, stream, meter_ready_at(meter, wanted, gate->now));
            return 0;
        }
        least = SMALLER(least, units);
    }
    return least;
}

bool budget_take_turn(struct gate *gate, struct gate_stream *stream, const struct grant *grant)
{
    struct budget_cap caps[3] = {
        {"run-rate", {&gate->spent->rate, gate->policy.run_traffic.rate, SECOND_MS}}};
    size_t count = 1;

    if (stream->share)
        caps[count++] = (struct budget_cap){
            "destination-rate",
            {&stream->share->rate, gate->policy.destination_traffic.rate, SECOND_MS}};
    if (grant && grant->rate_count > 0)
        caps[count++] = (struct budget_cap){"grant-rate",
                                            {&gate->spent->grant_rates[gate_index_of(gate, grant)],
                                             grant->rate_count, grant->rate_period_ms}};
    if (available(gate, stream, caps, count, 1) == 0)
        return false;
    for (size_t i = 0; i < count; i++)
        meter_charge(&caps[i].meter, 1, gate->now);
    return true;
}

bool budget_take_query(struct gate *gate, const struct grant *grant)
{
    const struct meter meters[] = {
        {&gate->spent->query_rate, gate->policy.run_traffic.rate, SECOND_MS},
        {&gate->spent->grant_query_rates[gate_index_of(gate, grant)], grant->rate_count,
         grant->rate_period_ms},
    };
    size_t count = grant->rate_count > 0 ? 2 : 1;

    for (size_t i = 0; i < count; i++)
        if (meter_available(&meters[i], gate->now) == 0)
            return false;
    for (size_t i = 0; i < count; i++)
        meter_charge(&meters[i], 1, gate->now);
    return true;
}

static size_t list_bandwidths(struct gate *gate, const struct gate_stream *stream,
                              struct budget_cap caps[2])
{
    caps[0] = (struct budget_cap){
        "run-bandwidth", {&gate->spent->bandwidth, gate->policy.run_traffic.bandwidth, SECOND_MS}};
    if (!stream->share)
        return 1;
    caps[1] = (struct budget_cap){
        "destination-bandwidth",
        {&stream->share->bandwidth, gate->policy.destination_traffic.bandwidth, SECOND_MS}};
    return 2;
}

size_t budget_allow_bytes(struct gate *gate, struct gate_stream *stream)
{
    struct budget_cap caps[2];
    size_t count = list_bandwidths(gate, stream, caps);
    uint64_t total = gate->policy.run_traffic.bytes;
    uint64_t spent = gate->spent->bytes;

    if (spent >= total) {
        streams_fail(gate, stream, "denied", "run-bytes", NULL);
        return 0;
    }
    uint64_t allowed = available(gate, stream, caps, count, THROTTLED_PORTION);
    return SMALLER(SMALLER(allowed, total - spent), STREAM_PORTION);
}

void budget_charge_bytes(struct gate *gate, struct gate_stream *stream, size_t sent,
                         size_t received)
{
    struct grant_state *state = &gate->grants[gate_index_of(gate, stream->grant)];
    struct budget_cap caps[2];
    size_t count = sent + received > 0 ? list_bandwidths(gate, stream, caps) : 0;

    for (size_t i = 0; i < count; i++)
        meter_charge(&caps[i].meter, sent + received, gate->now);
    gate->spent->bytes += sent + received;
    state->bytes_sent += sent;
    state->bytes_received += received;
}
