/* The registers that every virtio device has (virtio 1.2, section 4.2), and its queues. */
#pragma once

#include "monitor/devices/queue.h"

#define VIRTIO_QUEUES_MAX 8
#define VIRTIO_CONFIG_BYTES 64

/* One read or write by a vCPU. */
struct access {
    uint64_t address; /* as each layer passes it on, it makes it relative */
    uint32_t size;
    bool is_write;
    uint64_t value; /* a read sets it */
};

struct virtio {
    struct virtio_model {
        uint32_t id, queue_count;
        uint64_t features;
        uint8_t config[VIRTIO_CONFIG_BYTES];
    } model;

    /* What the driver has done since the last reset. */
    struct virtio_registers {
        uint32_t status, interrupt_status;
        uint32_t device_features_half, driver_features_half, queue_number;
        uint64_t driver_features;
    } registers;
    struct queue queues[VIRTIO_QUEUES_MAX];

    uint64_t epoch;  /* changes when a queue stops, which disowns the chains that were taken */
    bool interrupts; /* until the guest has been told */
};

/* What an access asks of the device. */
struct virtio_event {
    bool is_reset;
    uint32_t queues;      /* a bit for each one to look at */
    bool is_notification; /* by a vCPU, which goes on once they have been looked at */
};

MUST_USE bool virtio_access(struct virtio *device, struct memory *memory, struct access *access,
                            struct virtio_event *event_out, struct error *err);

/* As those of queue.h. A queue that the driver has not started is empty. */
MUST_USE bool virtio_want_notifications(struct virtio *device, unsigned queue,
                                        struct memory *memory, bool wants, struct error *err);
MUST_USE bool virtio_take(struct virtio *device, unsigned queue, struct memory *memory,
                          struct chain *chain_out, struct error *err);
MUST_USE bool virtio_finish(struct virtio *device, unsigned queue, struct memory *memory,
                            const struct chain *chain, uint64_t written, struct error *err);
