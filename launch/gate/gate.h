/*
 * hutch-gate: the one way between a guest and the network. One thread runs an event loop over all
 * streams; the files that include this header are its parts.
 *
 *     guest.c ──frames──▶ stream.c ──▶ inspect.c ──▶ peer.c ◀── dial.c, listen.c
 *                            │            │
 *                         budget.c     rules.c, exchange.c      orders.c: what the launcher says
 */
#pragma once

#include "launch/gate/frames.h"
#include "launch/gate/launcher.h"
#include "launch/gate/record.h"
#include "launch/gate/resolver.h"
#include "launch/gate/secret.h"
#include "launch/gate/shares.h"
#include "launch/gate/tls.h"

#define NEVER UINT64_MAX

/* While this much waits for the guest to read it, streams add no more. */
#define GATE_BACKLOG_MAX ((size_t)4 * LINK_PAYLOAD_MAX)

/* Streams' numbers in the order of their coming, each at most once. Starts as {0}. */
struct queue {
    uint16_t numbers[LINK_STREAM_COUNT];
    bool holds[LINK_STREAM_COUNT];
    size_t first, count;
};

/* What the gate keeps for each of the plan's grants. */
struct grant_state {
    meter_bucket rate;
    uint64_t connections, requests, bytes_sent, bytes_received;
    int listener;      /* or -1 */
    uint64_t renew_at; /* an identity's next token is due; NEVER while the guest holds none */
};

struct gate {
    struct arena arena;
    struct plan plan;
    struct policy policy; /* only its network fields */
    struct rules rules;
    struct secrets secrets;
    struct grant_state grants[PLAN_GRANTS_MAX];

    struct addresses proxy; /* none if there is no proxy */
    uint16_t proxy_port;
    bool proxy_resolves;

    struct resolver resolver;
    struct shares shares;
    struct tls tls; /* only if some grant is inspected */
    meter_bucket rate, bandwidth;
    uint64_t bytes; /* moved so far, both ways */

    struct frames frames;
    struct stream *streams[LINK_STREAM_COUNT];
    size_t open_count;

    struct queue ready;   /* streams that get a turn next */
    struct queue backlog; /* streams that wait for room on the link */

    int epoll;
    uint64_t now;       /* clock_microseconds() */
    uint64_t wake_at;   /* no stream's timer is due before this */
    uint64_t finish_by; /* once the run has ended, else NEVER */
};

/* What an epoll event is about. A stream's number or a grant's index goes with it. */
enum source { SOURCE_LINK, SOURCE_LAUNCHER, SOURCE_RESOLVER, SOURCE_LISTENER, SOURCE_STREAM };

MUST_USE bool gate_watch(struct gate *gate, int fd, uint32_t events, enum source source,
                         size_t index);

static inline size_t gate_index_of(const struct gate *gate, const struct grant *grant)
{
    return (size_t)(grant - gate->plan.grants.items);
}

/* Returns when the launcher has ordered the end. */
MUST_USE bool gate_run(struct gate *gate, struct error *err);
