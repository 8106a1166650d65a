/*
 * A saved machine, whole or as a layer over others. docs/monitor.md has the format. Pure.
 *
 *     struct state_head | struct state_cpu... | struct state_run... | zeros up to a page | pages
 *
 * The structs of KVM in it are part of Linux's ABI, and the kernel checks them when they are set.
 */
#pragma once

#include <linux/kvm.h>

#include "base/buffer.h"
#include "monitor/devices/bus.h"

/* The last character is the version of the format. */
#define STATE_MAGIC "hutch-machine-1"

/* As many as KVM takes at once. */
#define STATE_MSRS_MAX 255

#define STATE_IRQCHIPS 3 /* two PICs and the I/O APIC */

struct state_virtio {
    uint64_t driver_features;
    uint32_t status, interrupt_status, device_features_half, driver_features_half, queue_number;
    uint32_t ready_queues; /* a bit for each */
    struct state_queue {
        uint64_t descriptors, available, used;
        uint32_t size;
        uint16_t next_available, next_used;
    } queues[8];
};

struct state_devices {
    uint8_t serial[8];
    struct state_port {
        uint8_t stage, is_open_in_guest, seems_connected, padding;
        uint32_t sent;
    } ports[2];
    struct state_virtio virtio[11];
};

struct state_head {
    char magic[sizeof STATE_MAGIC];
    uint64_t ram;
    uint32_t cpu_count, port_count, disk_count, run_count;
    uint64_t clock_ns, tsc_khz;
    struct kvm_irqchip irqchips[STATE_IRQCHIPS];
    struct state_devices devices;
};

/* A struct kvm_msrs with its room. */
struct state_msrs {
    uint32_t count, padding;
    struct kvm_msr_entry entries[STATE_MSRS_MAX];
};

struct state_cpu {
    struct kvm_regs registers;
    struct kvm_sregs special;
    struct kvm_xcrs xcrs;
    uint32_t xsave[1024];
    struct kvm_debugregs debug;
    struct kvm_lapic_state apic;
    struct state_msrs msrs;
    struct kvm_vcpu_events events;
    struct kvm_mp_state activity;
    uint32_t padding;
};

/* Pages of RAM, which are in the file. All others are as in the layer beneath, or else zeros. */
struct state_run {
    uint32_t first, count;
};

/* A file that was checked. It is sealed, so it stays as it was. */
struct state {
    const struct state_head *head;
    const struct state_cpu *cpus;
    const struct state_run *runs;
    uint64_t pages_offset;
};

/* Fills in all of HEAD that comes from BUS. */
void state_describe(struct bus *bus, unsigned cpu_count, struct state_head *head_out);

/* Where the pages start. */
uint64_t state_pages_offset(const struct state_head *head);

/* Moves RUN, which starts as {0}, on to the next run of the set PAGES. False after the last. */
bool state_next_run(const uint64_t *pages, uint64_t ram, struct state_run *run);

/* Checks that FILE, which is aligned, is of a machine like BUS, and restores the devices. */
MUST_USE bool state_read(struct bytes file, struct bus *bus, unsigned cpu_count,
                         struct state *state_out, struct error *err);
