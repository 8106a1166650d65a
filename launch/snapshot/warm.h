/* The snapshots of freshly booted guests: one for each image and shape of machine. */
#pragma once

#include "launch/monitor/monitor.h"
#include "launch/worker/protocol.h"

/* In the state folder. */
#define WARM_FOLDER "warm"

/* Saves a guest that has booted and holds nothing of its run. It may be left paused. */
MUST_USE bool warm_save(const struct digest *image, const struct machine *machine,
                        struct monitor *monitor, const struct guest_state *guest,
                        struct error *err);

/* The caller closes both files, after a failure too. */
struct warm_start {
    int memory; /* sealed, and perhaps shared with other runs */
    int state;  /* still packed */
    struct guest_state guest;
};

/* Fails unless there is a whole snapshot of this very machine. SHELF is for sealed_obtain(). */
MUST_USE bool warm_load(const struct digest *image, const struct machine *machine,
                        const char *shelf, struct warm_start *start_out, struct error *err);
