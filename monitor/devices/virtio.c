/* The registers that every virtio device has, and its queues. */
#include "monitor/devices/virtio.h"

#include <inttypes.h>
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>
#include <string.h>

#include "monitor/devices/rule.h"

#define MAGIC 0x74726976  /* "virt" */
#define VENDOR 0x68637468 /* "htch" */
#define MMIO_VERSION 2

static uint64_t offered_features(const struct virtio *device)
{
    return device->model.features | (uint64_t)1 << VIRTIO_F_VERSION_1;
}

static struct queue *selected_queue(struct virtio *device)
{
    uint32_t number = device->registers.queue_number;

    return number < device->model.queue_count ? &device->queues[number] : NULL;
}

static uint32_t read_register(struct virtio *device, uint64_t offset)
{
    const struct virtio_registers *registers = &device->registers;
    const struct queue *queue = selected_queue(device);
    uint32_t half = registers->device_features_half;

    switch (offset) {
    case VIRTIO_MMIO_MAGIC_VALUE:
        return MAGIC;
    case VIRTIO_MMIO_VERSION:
        return MMIO_VERSION;
    case VIRTIO_MMIO_DEVICE_ID:
        return device->model.id;
    case VIRTIO_MMIO_VENDOR_ID:
        return VENDOR;
    case VIRTIO_MMIO_DEVICE_FEATURES:
        return half < 2 ? (uint32_t)(offered_features(device) >> 32 * half) : 0;
    case VIRTIO_MMIO_QUEUE_NUM_MAX:
        return queue ? QUEUE_SIZE_MAX : 0;
    case VIRTIO_MMIO_QUEUE_READY:
        return queue && queue->is_ready;
    case VIRTIO_MMIO_INTERRUPT_STATUS:
        return registers->interrupt_status;
    case VIRTIO_MMIO_STATUS:
        return registers->status;
    default:
        return 0;
    }
}

static void set_half(uint64_t *whole, bool is_high, uint32_t value)
{
    *whole = is_high ? (*whole & UINT32_MAX) | (uint64_t)value << 32
                     : (*whole & ~(uint64_t)UINT32_MAX) | value;
}

static void write_status(struct virtio *device, uint32_t status, struct virtio_event *event)
{
    uint64_t features = device->registers.driver_features;

    if (status == 0) {
        *device = (struct virtio){device->model, .epoch = device->epoch + 1};
        event->is_reset = true;
        return;
    }
    /* That is how a device declines. */
    if (features & ~offered_features(device) || !(features >> VIRTIO_F_VERSION_1 & 1))
        status &= ~(uint32_t)(VIRTIO_CONFIG_S_FEATURES_OK | VIRTIO_CONFIG_S_DRIVER_OK);
    device->registers.status = status;
    event->queues = (1U << device->model.queue_count) - 1;
}

static bool write_queue_register(struct virtio *device, struct memory *memory, uint64_t offset,
                                 uint32_t value, struct error *err)
{
    struct queue *queue = selected_queue(device);
    bool is_high = offset % sizeof(uint64_t) != 0;

    if (!queue)
        return rule_broken(err, "there is no queue %u", device->registers.queue_number);
    if (offset == VIRTIO_MMIO_QUEUE_READY && value == 0) {
        *queue = (struct queue){0};
        device->epoch++;
        return true;
    }
    if (queue->is_ready)
        return rule_broken(err, "a queue was changed while it is in use");

    switch (offset) {
    case VIRTIO_MMIO_QUEUE_READY:
        return queue_start(queue, memory, err);
    case VIRTIO_MMIO_QUEUE_NUM:
        queue->size = value;
        return true;
    case VIRTIO_MMIO_QUEUE_DESC_LOW:
    case VIRTIO_MMIO_QUEUE_DESC_HIGH:
        set_half(&queue->descriptors, is_high, value);
        return true;
    case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
    case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
        set_half(&queue->available, is_high, value);
        return true;
    default:
        set_half(&queue->used, is_high, value);
        return true;
    }
}

static bool write_register(struct virtio *device, struct memory *memory, uint64_t offset,
                           uint32_t value, struct virtio_event *event, struct error *err)
{
    struct virtio_registers *registers = &device->registers;

    switch (offset) {
    case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
        registers->device_features_half = value;
        return true;
    case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
        registers->driver_features_half = value;
        return true;
    case VIRTIO_MMIO_DRIVER_FEATURES:
        if (registers->driver_features_half < 2)
            set_half(&registers->driver_features, registers->driver_features_half, value);
        return true;
    case VIRTIO_MMIO_QUEUE_SEL:
        registers->queue_number = value;
        return true;
    case VIRTIO_MMIO_QUEUE_NOTIFY:
        if (value >= device->model.queue_count)
            return rule_broken(err, "there is no queue %u", value);
        *event = (struct virtio_event){.queues = 1U << value, .is_notification = true};
        return true;
    case VIRTIO_MMIO_INTERRUPT_ACK:
        registers->interrupt_status &= ~value;
        return true;
    case VIRTIO_MMIO_STATUS:
        write_status(device, value, event);
        return true;
    case VIRTIO_MMIO_QUEUE_READY:
    case VIRTIO_MMIO_QUEUE_NUM:
    case VIRTIO_MMIO_QUEUE_DESC_LOW:
    case VIRTIO_MMIO_QUEUE_DESC_HIGH:
    case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
    case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
    case VIRTIO_MMIO_QUEUE_USED_LOW:
    case VIRTIO_MMIO_QUEUE_USED_HIGH:
        return write_queue_register(device, memory, offset, value, err);
    default:
        return rule_broken(err, "register %#" PRIx64 " can't be written", offset);
    }
}

bool virtio_access(struct virtio *device, struct memory *memory, struct access *access,
                   struct virtio_event *event, struct error *err)
{
    uint64_t offset = access->address;

    *event = (struct virtio_event){0};
    if (offset >= VIRTIO_MMIO_CONFIG) {
        /* No device here has a setting that can be written. */
        offset -= VIRTIO_MMIO_CONFIG;
        access->value = 0;
        if (offset < VIRTIO_CONFIG_BYTES)
            memcpy(&access->value, device->model.config + offset,
                   SMALLER(sizeof access->value, VIRTIO_CONFIG_BYTES - offset));
        return true;
    }
    if (access->size != sizeof(uint32_t) || offset % sizeof(uint32_t) != 0)
        return rule_broken(err, "%u bytes at %#" PRIx64 " are no register", access->size, offset);
    if (access->is_write)
        return write_register(device, memory, offset, (uint32_t)access->value, event, err);
    access->value = read_register(device, offset);
    return true;
}

static bool is_started(const struct virtio *device, unsigned queue)
{
    return device->registers.status & VIRTIO_CONFIG_S_DRIVER_OK && device->queues[queue].is_ready;
}

bool virtio_want_notifications(struct virtio *device, unsigned queue, struct memory *memory,
                               bool wants, struct error *err)
{
    return !is_started(device, queue) ||
           queue_want_notifications(&device->queues[queue], memory, wants, err);
}

bool virtio_take(struct virtio *device, unsigned queue, struct memory *memory, struct chain *chain,
                 struct error *err)
{
    chain->is_present = false;
    return !is_started(device, queue) || queue_take(&device->queues[queue], memory, chain, err);
}

bool virtio_finish(struct virtio *device, unsigned queue, struct memory *memory,
                   const struct chain *chain, uint64_t written, struct error *err)
{
    if (!queue_finish(&device->queues[queue], memory, chain->head, (uint32_t)written,
                      &device->interrupts, err))
        return false;
    if (device->interrupts)
        device->registers.interrupt_status |= VIRTIO_MMIO_INT_VRING;
    return true;
}
