/* A machine's state between its monitor and a snapshot. It is bounded, and never parsed. */
#pragma once

#include "launch/monitor/monitor.h"
#include "launch/snapshot/file.h"

/* Of all that a guest can tell about its machine. Only an equal machine can take its place. */
struct digest state_shape(const struct digest *image, const struct machine *machine);

/* Where the state of a paused guest goes, and how much of it. */
struct state_saving {
    enum state_extent extent;
    size_t *depth; /* for a layer, as `save_layer` has it; NULL for the whole machine */

    struct snapshot_file *file; /* which must stay within `size_max` bytes */
    uint64_t size_max;
};

MUST_USE bool state_save(struct monitor *monitor, const struct machine *machine,
                         const struct state_saving *saving, struct error *err);

/* The same into a new memory file, which the caller closes, after a failure too. */
MUST_USE bool state_save_plain(struct monitor *monitor, const struct machine *machine,
                               size_t *depth, struct disk *state_out, struct error *err);

/* Puts such a memory file into FILE, which must stay within SIZE_MAX bytes. */
MUST_USE bool state_pack(int plain, struct snapshot_file *file, uint64_t size_max,
                         struct error *err);

/* A monitor that does not map its state takes one file. */
struct state_files {
    int fds[MONITOR_LAYERS_MAX];
    size_t count;
    bool is_packed;
};

/* Returns once the guest runs. */
MUST_USE bool state_restore(struct monitor *monitor, enum state_extent extent,
                            const struct state_files *files, struct error *err);
