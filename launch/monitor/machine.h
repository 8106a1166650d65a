/* The virtual machine that every monitor gives a guest. */
#pragma once

#include "launch/confine/host.h"
#include "monitor/protocol.h"
#include "verify/plan.h"

/* The kernel skips what it would otherwise probe or calibrate. A panic resets at once. */
#define MACHINE_KERNEL_ARGUMENTS \
    "console=ttyS0 quiet reboot=t panic=-1 root=/dev/vda rootfstype=erofs ro init=/.hutch/init " \
    "noreplace-smp no_timer_check lapic_timer_khz=1000000 virtio_blk.queue_depth=64"

/* The kernel is loaded at 16 MiB. With less than this it hangs or resets before it can say why. */
#define MACHINE_MEMORY_MIN (24 * MIB)

/*
 * With QEMU, the start of RAM, where the kernel lies, is a memory file, so that guests from one
 * snapshot can share it. Linux gives such a file a page wherever a guest touches it, besides the
 * guest's own copy. So it is small enough for the monitor's allowance to bear that, and the rest is
 * no file.
 */
#define MACHINE_LOW_MEMORY (22 * MIB)

/* The disks after the root: one for all inputs, if there are any; a workspace; the volumes. */
#define MACHINE_DISKS_MAX (1 + PLAN_VOLUMES_MAX)

struct disks {
    struct disk {
        int fd;
        uint64_t size;
        const char *volume; /* its name, if it is one */
        bool is_private;    /* it ends with the run: a workspace, or a fork's copy of a volume */
    } items[MACHINE_DISKS_MAX];
    size_t count;
};

/* In the state folder: where the disks that end with a run lie. /tmp is often in memory. */
#define MACHINE_NAMELESS_FOLDER "inputs"

static inline bool disk_is_writable(const struct disk *disk)
{
    return disk->volume || disk->is_private;
}

/* The position of the first volume; or `count`. */
static inline size_t disks_before_volumes(const struct disks *disks)
{
    size_t count = 0;

    while (count < disks->count && !disks->items[count].volume)
        count++;
    return count;
}

struct machine {
    const struct host *host;
    const struct limits *limits;
    const struct disks *disks;
    bool has_network;
    bool emulate;
    enum machine_start {
        MACHINE_BOOTS,
        MACHINE_IS_RESTORED, /* it waits for a checkpoint's state */
        MACHINE_IS_WARM,     /* it waits for a state too, and its low memory is copied on write */
    } start;
};

/* Bytes of RAM. */
static inline uint64_t machine_ram(const struct limits *limits)
{
    return limits->memory + limits->scratch;
}

/* A part of a CPU is a whole one to the guest. */
static inline uint64_t machine_cpus(const struct limits *limits)
{
    return SMALLER((limits->millicpus + 999) / 1000, MACHINE_CPUS_MAX);
}

/*
 * What a monitor may use under KVM beyond the guest's RAM, the host's cache of its disks included.
 * Without huge pages a GiB costs 2 MiB each for the monitor's page tables, KVM's, and its map back.
 */
static inline uint64_t machine_allowance(uint64_t ram)
{
    return 64 * MIB + ram / GIB * 8 * MIB;
}

/* Disk operations a second: one for each 16 KiB of `io`, which is what a cloud's disks give. */
static inline uint64_t machine_operations_limit(const struct limits *limits)
{
    return LARGER(limits->io / (16 * KIB), 100);
}
