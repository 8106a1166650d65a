/* A guest's driver for hutch-monitor's devices, in a machine that has no KVM. */
#pragma once

#include <linux/virtio_blk.h>
#include <linux/virtio_config.h>
#include <linux/virtio_console.h>
#include <linux/virtio_mmio.h>
#include <linux/virtio_ring.h>
#include <string.h>

#include "monitor/devices/bus.h"

#define DRIVER_RAM (64 * PAGE_BYTES)
#define DRIVER_DISK_BYTES ((uint64_t)1 << 20)
#define DRIVER_QUEUE_SIZE 8

/* The rings lie before this. */
#define DRIVER_BUFFERS (8 * PAGE_BYTES)

enum { DRIVER_PORTS, DRIVER_ROOT, DRIVER_VOLUME, DRIVER_DEVICES };

struct driver_rings {
    struct vring_desc descriptors[DRIVER_QUEUE_SIZE];
    uint16_t flags, available_index, available[DRIVER_QUEUE_SIZE];
    uint16_t used_flags, used_index;
    struct vring_used_elem used[DRIVER_QUEUE_SIZE];
};

/* RAM has DRIVER_RAM bytes, and WRITTEN one word. */
static inline void driver_make_bus(struct bus *bus, void *ram, uint64_t *written, port_mover *move)
{
    *bus = (struct bus){
        .memory = {memset(ram, 0, DRIVER_RAM), DRIVER_RAM, memset(written, 0, sizeof *written)},
        .ports = ports_make(PORTS_MAX, move, bus),
        .disks = {block_make(DRIVER_DISK_BYTES, false), block_make(DRIVER_DISK_BYTES, true)},
        .disk_count = 2,
    };
}

static inline uint32_t driver_rings_address(unsigned device, unsigned queue)
{
    return (device * VIRTIO_QUEUES_MAX + queue) * 512;
}

static inline struct driver_rings *driver_rings(struct bus *bus, unsigned device, unsigned queue)
{
    return (void *)(bus->memory.bytes + driver_rings_address(device, queue));
}

static inline bool driver_write(struct bus *bus, unsigned device, unsigned offset, uint32_t value,
                                struct error *err)
{
    struct access access = {BUS_VIRTIO_ADDRESS + device * BUS_VIRTIO_BYTES + offset, 4, true,
                            value};

    return bus_access_address(bus, &access, &(struct bus_errand){0}, err);
}

/* Resets the device, and starts all of its queues. */
static inline bool driver_start(struct bus *bus, unsigned device, struct error *err)
{
    bool is_fine = driver_write(bus, device, VIRTIO_MMIO_STATUS, 0, err) &&
                   driver_write(bus, device, VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1, err) &&
                   driver_write(bus, device, VIRTIO_MMIO_DRIVER_FEATURES, 1, err);

    for (unsigned i = 0; is_fine && i < bus_virtio(bus, device)->model.queue_count; i++) {
        const uint32_t rings = driver_rings_address(device, i);
        const uint32_t writes[][2] = {
            {VIRTIO_MMIO_QUEUE_SEL, i},
            {VIRTIO_MMIO_QUEUE_NUM, DRIVER_QUEUE_SIZE},
            {VIRTIO_MMIO_QUEUE_DESC_LOW, rings},
            {VIRTIO_MMIO_QUEUE_AVAIL_LOW, rings + (uint32_t)offsetof(struct driver_rings, flags)},
            {VIRTIO_MMIO_QUEUE_USED_LOW,
             rings + (uint32_t)offsetof(struct driver_rings, used_flags)},
            {VIRTIO_MMIO_QUEUE_READY, 1},
        };

        *driver_rings(bus, device, i) = (struct driver_rings){0};
        for (size_t step = 0; is_fine && step < COUNT_OF(writes); step++)
            is_fine = driver_write(bus, device, writes[step][0], writes[step][1], err);
    }
    return is_fine && driver_write(bus, device, VIRTIO_MMIO_STATUS, VIRTIO_CONFIG_S_DRIVER_OK, err);
}

/* Links the buffers into a chain, makes that available, and notifies unless told not to. */
static inline bool driver_offer(struct bus *bus, unsigned device, unsigned queue,
                                const struct vring_desc *buffers, unsigned count, struct error *err)
{
    struct driver_rings *rings = driver_rings(bus, device, queue);
    uint16_t head = rings->available_index % DRIVER_QUEUE_SIZE;

    for (unsigned i = 0; i < count; i++) {
        struct vring_desc *descriptor = &rings->descriptors[(head + i) % DRIVER_QUEUE_SIZE];

        *descriptor = buffers[i];
        if (i + 1 < count) {
            descriptor->flags |= VRING_DESC_F_NEXT;
            descriptor->next = (uint16_t)((head + i + 1) % DRIVER_QUEUE_SIZE);
        }
    }
    rings->available[head] = head;
    rings->available_index++;
    return rings->used_flags & VRING_USED_F_NO_NOTIFY ||
           driver_write(bus, device, VIRTIO_MMIO_QUEUE_NOTIFY, queue, err);
}

/* The header, the data and the status lie from DRIVER_BUFFERS on, each in pages of its own. */
#define DRIVER_STATUS (DRIVER_BUFFERS + PAGE_BYTES)
#define DRIVER_DATA (DRIVER_BUFFERS + 2 * PAGE_BYTES)

static inline bool driver_request(struct bus *bus, unsigned device, uint32_t type, uint64_t sector,
                                  uint32_t size, struct error *err)
{
    const struct virtio_blk_outhdr header = {type, 0, sector};
    const struct vring_desc status = {DRIVER_STATUS, 1, VRING_DESC_F_WRITE, 0};
    const struct vring_desc data = {DRIVER_DATA, size,
                                    type == VIRTIO_BLK_T_IN ? VRING_DESC_F_WRITE : 0, 0};
    const struct vring_desc buffers[] = {
        {DRIVER_BUFFERS, sizeof header, 0, 0}, size ? data : status, status};

    memcpy(bus->memory.bytes + DRIVER_BUFFERS, &header, sizeof header);
    return driver_offer(bus, device, 0, buffers, size ? 3 : 2, err);
}

static inline bool driver_tell(struct bus *bus, struct virtio_console_control message,
                               struct error *err)
{
    memcpy(bus->memory.bytes + DRIVER_BUFFERS, &message, sizeof message);
    return driver_offer(bus, DRIVER_PORTS, 3,
                        &(struct vring_desc){DRIVER_BUFFERS, sizeof message, 0, 0}, 1, err);
}
