/* One jailed QEMU: its sockets, the end of its console, and what its disks have done. */
#pragma once

#include "launch/jail/jail.h"
#include "launch/monitor/machine.h"
#include "launch/monitor/qmp.h"
#include "verify/image.h"

struct disk_usage {
    uint64_t bytes, operations;
    uint64_t sampled_at; /* clock_milliseconds() */
    bool is_limit_reached;
};

struct monitor {
    struct jailed jailed;
    int wire_fd, console_fd;
    int memory_fd; /* the low memory: a warm snapshot's, or else made with the monitor */
    struct qmp qmp;
    struct buffer console; /* its last few KiB, with whatever QEMU itself said */
    uint64_t console_total;
    struct disk_usage disk_usage;
};

#define MONITOR_INIT {.wire_fd = -1, .console_fd = -1, .memory_fd = -1, .qmp.fd = -1}

struct monitor_plan {
    struct machine machine;
    const struct verified_image *image;
    const struct jail_plan *jail;
    const struct ceilings *ceilings;
    int network_fd; /* if the machine has a network */
};

MUST_USE bool monitor_start(struct arena *arena, const struct monitor_plan *plan,
                            struct monitor *monitor, struct error *err);

/* Takes what has arrived. `console_fd` becomes -1 at its end, or after a flood. */
void monitor_read_console(struct monitor *monitor);

/* Brings `disk_usage` up to date. */
void monitor_sample_disks(struct monitor *monitor, const struct limits *limits);

/* Another monitor may follow, for which it is remembered that the disks were at their limit. */
void monitor_close(struct monitor *monitor);
