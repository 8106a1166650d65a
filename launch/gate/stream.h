/*
 * One connection between the guest and a peer on the host's network. Every buffer is bounded, and a
 * full one stops only its own stream.
 *
 *     link ──▶ from_guest ──▶ to_peer ──▶ peer ──▶ from_peer ──▶ to_guest ──▶ link
 *
 * The two inner steps move bytes untouched, or go through the stream's inspection.
 */
#pragma once

#include "launch/gate/client_hello.h"
#include "launch/gate/event.h"
#include "launch/gate/exchange.h"
#include "launch/gate/peer.h"
#include "launch/gate/resolver.h"
#include "launch/gate/shares.h"

/* The most that a stream moves in one turn, and what counts as a full inner buffer. */
#define STREAM_PORTION ((size_t)LINK_PAYLOAD_MAX)

enum dial_phase { DIAL_QUEUED, DIAL_RESOLVING, DIAL_STARTING, DIAL_CONNECTING, DIAL_PROXYING };

struct stream_dial {
    enum dial_phase phase;
    struct addresses targets; /* those that passed the check; none if the proxy resolves */
    size_t attempt;           /* counts through each target with each address of the proxy */
    uint64_t deadline;
    struct message proxy_reply;
};

struct stream_inspection {
    const struct grant *reader; /* these two are for events */
    const char *amend_command;
    SSL *session;     /* with the guest */
    bool is_accepted; /* the program has sent something within that session */
    bool is_heard;    /* the server has, within its own */
    struct buffer requests, replies;
    struct exchange exchange;
};

/* All zero while no byte waits for the peer. */
struct stream_stall {
    uint64_t check_at;
    uint64_t acknowledged; /* by the peer, at the last check */
    unsigned count;        /* checks in a row that found no progress */
};

struct gate_stream {
    uint16_t number;
    const struct grant *grant;
    const char *rule;
    uint64_t uses;                  /* the grants whose loss closes it */
    struct destination destination; /* for a listen grant: who connected, and to which port */
    struct share *share;            /* the destination's, or NULL */
    bool has_waited;                /* for a cap, which is recorded once */
    uint64_t wake_at;
    uint64_t active_at; /* when it last moved a byte, or had a frame */

    struct stream_dial *dial;             /* until the peer is connected */
    struct stream_inspection *inspection; /* if its requests are read */
    enum client_hello hello;
    struct peer peer;
    struct buffer from_guest, to_peer, from_peer, to_guest;
    struct stream_stall stall;

    uint32_t own_credit;   /* bytes that the gate may send */
    uint32_t guest_credit; /* bytes that the guest may send */
    uint32_t extra_credit; /* by which the guest's window exceeds LINK_WINDOW */
    bool guest_has_ended, guest_has_closed, has_ended, has_closed;
    bool is_abandoned; /* no program reads it any more */
};

/* Closes the peer and frees all that the stream holds. It is then `has_closed`. */
void stream_release(struct gate_stream *stream, bool is_reset);
void stream_end_dial(struct gate_stream *stream);

/* Whether some bytes of the guest's have yet to go to the peer. */
bool stream_has_unsent(const struct gate_stream *stream);

/* An event with the stream's grant and destination filled in. */
struct gate_event stream_event(const struct gate_stream *stream, const char *name,
                               const char *rule);
