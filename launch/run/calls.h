/*
 * The socket on which a run's owner makes calls to its executor. The supervisor only peeks at each
 * request, records it, and hands the connection to the worker. It sees no reply.
 */
#pragma once

#include <poll.h>

#include "base/buffer.h"
#include "launch/worker/protocol.h"

/* In the run's folder. The number is CALLS_VERSION. */
#define CALLS_SOCKET "calls-1"

/* Callers whose request has not come yet. More of them wait to be accepted. */
#define CALLS_WAITING_MAX 16

/* The listener, and each of those. */
#define CALLS_WATCHES (1 + CALLS_WAITING_MAX)

/* Starts as {.listener = -1}. */
struct call_intake {
    int listener;
    struct waiting_call {
        int fd;
        uint64_t came_at;
        bool is_partial; /* so poll() would say all the time that it is readable */
    } waiting[CALLS_WAITING_MAX];
    size_t count;

    uint64_t made;
    enum worker_cut cut; /* why there are to be no more */
    bool is_held;        /* during a checkpoint or a rollback */
};
