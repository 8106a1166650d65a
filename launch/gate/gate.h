/*
 * hutch-gate: the one way between a guest and the network. One thread runs an event loop over all
 * streams. This is its state, and these are its layers; each calls only those below it.
 *
 *     loop, setup
 *     instructions      what the supervisor says
 *     guest, turns      what the relay says; which stream moves next
 *     questions         what programs ask about names
 *     listen, flow      connections from the host; a stream's bytes
 *     dial, stall       connections from the guest; peers that stop reading
 *     inspect           a stream whose requests are read
 *     handshake         its TLS, on both sides
 *     budget            caps
 *     streams           the table of streams, and how they end
 *     gate              this state
 *     stream            one stream's state
 */
#pragma once

#include "launch/gate/aliases.h"
#include "launch/gate/link_frames.h"
#include "launch/gate/record.h"
#include "launch/gate/spending.h"
#include "launch/gate/stream.h"

/* While this much waits for the guest to read it, streams add no more. */
#define GATE_BACKLOG_MAX ((size_t)4 * LINK_PAYLOAD_MAX)

/* Streams' numbers in the order of their coming, each at most once. Starts as {0}. */
struct stream_queue {
    uint16_t numbers[LINK_STREAM_COUNT];
    bool holds[LINK_STREAM_COUNT];
    size_t first, count;
};

/* Past this many a question gets no answer, and the program asks again. */
#define QUESTIONS_MAX 512

struct dns_question {
    uint16_t tag;
    enum link_dns_type type;
    struct host_name name;
};

/* What the gate keeps for each of the plan's grants. */
struct grant_state {
    uint64_t connections, requests, bytes_sent, bytes_received;
    int listener;      /* or -1 */
    uint64_t renew_at; /* an identity's next token is due; NEVER while the guest holds none */
};

struct gate_link {
    int fd;                   /* -1 until the supervisor attaches one */
    bool may_read, may_write; /* it is watched by its edges */
    bool awaits_room;
    struct link_frames frames;
    bool is_draining; /* the application has ended */
    bool owes_flush;
};

struct gate {
    struct arena arena;
    struct plan plan;
    struct policy policy;      /* only its network fields */
    const char *amend_command; /* "hutch trust amend DIGEST" */
    struct rules rules;
    struct secrets secrets;
    struct grant_state grants[PLAN_GRANTS_MAX];

    struct addresses proxy; /* none if there is no proxy */
    uint16_t proxy_port;
    bool proxy_resolves;

    struct gate_resolver resolver;
    struct dns_question questions[QUESTIONS_MAX]; /* that await it */
    size_t question_count;
    struct aliases aliases;

    struct shares shares;
    struct tls tls; /* only if some grant is inspected */

    /* A run that may fork has these two in its family's file. */
    struct spending *spent, own_spending;
    struct shares family_connections; /* its `fd` is -1 otherwise */

    struct gate_link link;
    struct gate_stream *streams[LINK_STREAM_COUNT];
    size_t open_count;
    size_t extra_credit; /* of all streams */

    struct stream_queue ready;   /* streams that get a turn next */
    struct stream_queue backlog; /* streams that wait for room on the link */

    int epoll;
    uint64_t now;       /* clock_microseconds() */
    uint64_t wake_at;   /* no stream's timer is due before this */
    uint64_t finish_by; /* once the run has ended, else NEVER */
};

/* What an epoll event is about. A stream's number or a grant's index goes with it. */
enum gate_source {
    SOURCE_LINK,
    SOURCE_SUPERVISOR,
    SOURCE_RESOLVER,
    SOURCE_LISTENER,
    SOURCE_STREAM
};

/* Starts to watch FD, or changes its events. */
MUST_USE bool gate_watch(struct gate *gate, int fd, uint32_t events, enum gate_source source,
                         size_t index);

/* Does nothing if FD is -1, or is not watched. */
void gate_unwatch(struct gate *gate, int fd);

static inline size_t gate_index_of(const struct gate *gate, const struct grant *grant)
{
    return (size_t)(grant - gate->plan.grants.items);
}
