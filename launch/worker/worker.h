/* hutch-worker: the one process that parses what a guest says on its wire and its console. */
#pragma once

#include "launch/worker/calls.h"
#include "launch/worker/console.h"
#include "launch/worker/stdio.h"

struct worker {
    struct worker_setup setup;
    struct bytes frames; /* these describe the run, and are held until the guest is ready */
    const char *workdir;

    struct session session;
    struct outputs outputs;
    struct stdio stdio;
    struct console console;
    struct call_router router;

    bool reads_wire;
    bool is_paused;     /* by WORKER_HOLD */
    bool is_frozen;     /* from WORKER_FREEZE until WORKER_RESET */
    bool awaits_freeze; /* the supervisor does */
    bool awaits_pause;  /* of the executor, which comes before the freeze */
    unsigned told;      /* a bit for each event that is told only once */
    enum { WORKER_SERVES, WORKER_DRAINS, WORKER_IS_DONE } state;
};

/* Sends a notice with nothing but its event and TEXT. */
void worker_tell(enum worker_event event, const char *text);

/* Returns once the summary has been sent, or the supervisor has gone. */
void worker_serve(struct worker *worker);
