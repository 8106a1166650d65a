/* A monitor runs the machine. This is all that the rest of the launcher knows of one. */
#pragma once

#include "launch/confine/jail.h"
#include "launch/monitor/machine.h"
#include "verify/image.h"

/* The socket on which a monitor is asked things. Starts as {.fd = SOCKET}. */
struct monitor_control {
    int fd;
    struct buffer received;
    uint64_t questions, answers; /* so far */
};

/* Over all disks but the root, since the monitor started. */
struct disk_counts {
    uint64_t bytes, operations;
    uint64_t failed_writes; /* that the host's file system refused */
};

enum state_extent { STATE_WHOLE, STATE_WITHOUT_LOW_MEMORY };

/* Reads all of a machine's state from PIPE, or writes it there. PIPE never blocks. */
typedef bool state_mover(void *context, int pipe, struct error *err);

/* How long a monitor with a sliver of a CPU may be silent. */
#define MONITOR_PATIENCE_SECONDS 30

/*
 * A guest may have taken its monitor over, so whatever these read is bounded in size and time. They
 * wait for the monitor, and so are called in a task.
 */
struct monitor_kind {
    const char *name;  /* in flags, policies and records */
    const char *title; /* in messages */

    /* It is one static program, which gets /dev/kvm as a descriptor. So its root stays empty. */
    bool is_bare;

    /*
     * It has no low memory. It saves the guest in layers, and maps its pages from those, to be
     * copied on write. So it has `save_layer` and `map_layers`, and no `restore`.
     */
    bool maps_state;

    bool (*list_files)(struct arena *arena, struct host_needs *needs_out, struct error *err);
    struct filter_rules (*list_calls)(struct arena *arena, bool uses_kvm);

    /* Bytes that it may use beyond the guest's RAM, and all that it holds once that is full. */
    uint64_t (*allowance)(uint64_t ram, bool emulate, uint64_t *full_out);

    /* Pure. The list ends with NULL. */
    const char *const *(*arguments)(struct arena *arena, const struct machine *machine);

    /* What the guest's processor can do, in the monitor's own words. They may be any text. */
    bool (*list_features)(struct arena *arena, struct monitor_control *control, bool emulate,
                          struct strings *features_out, struct error *err);

    /* Pausing waits for the disks. Resuming works whatever became of a save. */
    bool (*pause)(struct monitor_control *control, struct error *err);
    bool (*resume)(struct monitor_control *control, struct error *err);

    /* The first is for a paused guest. The second returns once the guest runs. */
    bool (*save)(struct monitor_control *control, enum state_extent extent, state_mover *read,
                 void *context, struct error *err);
    bool (*restore)(struct monitor_control *control, enum state_extent extent, state_mover *write,
                    void *context, struct error *err);

    /*
     * The same in layers. *DEPTH says how many of those mapped or saved so far the new one may lie
     * on, and then how many it does lie on, after a failure too. FILES are sealed, lowest first.
     */
    bool (*save_layer)(struct monitor_control *control, size_t *depth, state_mover *read,
                       void *context, struct error *err);
    bool (*map_layers)(struct monitor_control *control, const int *files, size_t count,
                       struct error *err);

    bool (*count_disks)(struct monitor_control *control, unsigned patience_seconds,
                        struct disk_counts *counts_out, struct error *err);
};

extern const struct monitor_kind monitor_qemu, monitor_builtin;

/* Or NULL. */
const struct monitor_kind *monitor_named(const char *name);

/* Pure. */
struct jail_plan monitor_plan_jail(struct arena *arena, const struct monitor_kind *kind,
                                   const struct host *host, const struct jail_facts *facts);

/* For a machine's state. OURS is the end that is kept, and never blocks: 0 to read, 1 to write. */
MUST_USE bool monitor_make_pipe(int ours, int *ours_out, int *theirs_out, struct error *err);

struct monitor {
    const struct monitor_kind *kind;
    struct jailed jailed;
    struct monitor_control control;
    int memory_fd; /* the low memory: a warm snapshot's, or else a new one */

    /* The host's ends, until the worker and the gate have been given them. */
    int wire_fd, console_fd, link_fd;
};

#define MONITOR_INIT(its_kind) \
    {(its_kind), .control.fd = -1, .memory_fd = -1, .wire_fd = -1, .console_fd = -1, .link_fd = -1}

struct monitor_plan {
    struct machine machine;
    const struct verified_image *image;
    struct jail_plan jail;
    const struct cgroup *cgroup;
};

MUST_USE bool monitor_start(const struct monitor_plan *plan, struct monitor *monitor,
                            struct error *err);

/* Runs the guest of greeter.h on PLAN's machine, in place of an image, and waits to hear from it.
 */
MUST_USE bool monitor_try(const struct monitor_kind *kind, const struct monitor_plan *plan,
                          struct error *err);

/* Ends it. Another may be started afterwards. */
void monitor_close(struct monitor *monitor);

struct disk_usage {
    struct disk_counts counts;
    uint64_t sampled_at; /* clock_milliseconds() */
    bool is_limit_reached;
};

/* Pure. Brings USAGE up to date with COUNTS, which were taken at NOW. */
void disk_usage_update(struct disk_usage *usage, const struct disk_counts *counts, uint64_t now,
                       const struct limits *limits);
