/*
 * All of a machine's devices, and which of them an address belongs to. Like the rest of this
 * folder it makes no system call and allocates nothing. Its caller holds one lock around it.
 */
#pragma once

#include "monitor/devices/block.h"
#include "monitor/devices/ports.h"
#include "monitor/devices/serial.h"

/* With the root. Then each device still has an ISA interrupt of its own. */
#define BUS_DISKS_MAX 10

/* The virtio devices lie in a row, with the ports first. */
#define BUS_VIRTIO_ADDRESS ((uint64_t)0xd0000000)
#define BUS_VIRTIO_BYTES PAGE_BYTES
#define BUS_VIRTIO_IRQ 5

struct bus {
    struct memory memory;
    struct serial serial;
    struct ports ports;
    struct block disks[BUS_DISKS_MAX];
    unsigned disk_count;
    bool serial_interrupts;
};

/* What an access leaves for the caller to do. */
struct bus_errand {
    bool prints;    /* the byte that was written */
    uint32_t disks; /* a bit for each that has requests */
};

static inline unsigned bus_virtio_count(const struct bus *bus)
{
    return 1 + bus->disk_count;
}

static inline struct virtio *bus_virtio(struct bus *bus, unsigned number)
{
    return number == 0 ? &bus->ports.virtio : &bus->disks[number - 1].virtio;
}

/* Where there is no device, a read gives all ones and a write is dropped, as on a PC. */
struct bus_errand bus_access_port(struct bus *bus, struct access *access);
MUST_USE bool bus_access_address(struct bus *bus, struct access *access,
                                 struct bus_errand *errand_out, struct error *err);

/* A bit for each interrupt line that has to be pulsed. */
uint32_t bus_take_interrupts(struct bus *bus);
