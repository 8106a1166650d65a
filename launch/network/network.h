/*
 * The launcher's side of network grants. It starts hutch-gate, writes the gate's decisions into the
 * record, has identities signed, and tells the gate what is revoked. It never sees a byte of
 * traffic.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

struct audit;
struct permit;
struct policy;
struct verified_image;

/* The caller fills in the first six members and zeroes the rest. */
struct network {
    const struct verified_image *image;
    const struct policy *policy;
    const char *run_id;
    const char *lineage; /* the id of the run whose guest booted, whose CA it trusts */
    struct permit *permit;
    struct audit *audit;

    bool has_port;              /* the image has network grants, and so a relay */
    int port_fd;                /* if has_port: the socket behind the guest's second port */
    int link_fd;                /* its other end, until the gate has that */
    struct strings environment; /* "NAME=value" for the guest, to go before the plan's own */

    pid_t gate;    /* 0 if there is no gate, or no longer */
    int events_fd; /* while there is a gate: call network_serve() when this is readable */
};

/* Checks the bound values and starts the gate. Does nothing for a plan without network grants. */
MUST_USE bool network_start(struct arena *arena, struct network *network, struct error *err);

/*
 * Answers one message of the gate. A gate that has died is recorded, and the run goes on with its
 * network closed. This fails only if the record can't be written.
 */
MUST_USE bool network_serve(struct network *network, struct error *err);

/*
 * For the control verbs "revoke" and "band", whatever the kind of grant, and with or without a
 * gate. On success the change is in the record, in the permit and in force.
 */
MUST_USE bool network_revoke(struct network *network, const char *grant, struct error *err);
MUST_USE bool network_band(struct network *network, const char *band, struct error *err);

/* Before each monitor starts: makes a new `port_fd`. */
MUST_USE bool network_make_link(struct network *network, struct error *err);

/* Gives the gate that link, which resets every connection. */
MUST_USE bool network_attach(struct network *network, struct error *err);

/* Before the record's end: lets the guest's last bytes out, and records the traffic's totals. */
MUST_USE bool network_finish(struct network *network, struct error *err);

/* Ends the gate, if there is one. */
void network_stop(struct network *network);
