/*
 * Joins the connections of an executor's clients on its stdin and stdout. Of each frame this reads
 * the header alone, and it bounds what a guest can make it hold.
 */
#pragma once

#include <poll.h>

#include "guest/executor/calls.h"
#include "launch/worker/session.h"

struct routed_call {
    struct wire client;
    uint16_t number;
    bool has_request;
    bool is_over;        /* its last frame is queued, and its client is to close it */
    bool is_left_behind; /* by its client, while the executor goes on with it */
};

/* Starts as {0}. */
struct call_router {
    struct routed_call calls[CALLS_OPEN_MAX];
    size_t count;
    uint16_t last_number;

    struct wire executor; /* it has no socket: its bytes are the session's streams */
    bool is_paused;       /* the executor is sent nothing more */
    unsigned pauses;      /* how many CALL_PAUSE it has not answered yet */
};

/* Takes a connection whose first frame is a request that is on record. */
void router_add(struct call_router *router, int fd);

/* Ends each call, and tells its client why. */
void router_cut(struct call_router *router, enum worker_cut cause);

/* Once `pauses` is 0 again, both streams are empty until router_resume(). */
void router_pause(struct call_router *router);
void router_resume(struct call_router *router, enum call_resumption how);

/* For a guest that comes from a checkpoint, and so is paused. */
void router_forget(struct call_router *router);

/* Passes on what the guest's stdout holds. Failure means that the guest must be ended. */
MUST_USE bool router_hear_guest(struct call_router *router, struct session *session,
                                struct error *err);

/* Sends what waits, and then fills in a watch for each call. Returns their number. */
size_t router_watch(struct call_router *router, struct session *session, struct pollfd *watches);
void router_hear_clients(struct call_router *router, const struct pollfd *watches, size_t count);

void router_free(struct call_router *router);
