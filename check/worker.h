/* The trial of the worker, which belongs to the property of isolation. */
#pragma once

#include "check/forbidden.h"
#include "check/probe.h"

MUST_USE bool try_worker(struct check *check, struct error *err);

MUST_USE bool worker_take_over(const struct probe *probe, struct takeover *takeover,
                               struct error *err);

struct takeover_gains {
    unsigned secrets, files, sockets, records;
    struct forbidden_calls calls;
};

/* The same search in a hutch-client, which has a call to PROBE. */
MUST_USE bool worker_search_client(const struct probe *probe, pid_t client,
                                   struct takeover_gains *gains, struct error *err);
