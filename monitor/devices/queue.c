/* A split virtqueue. tests/proofs shows that no content of guest memory leads it out of bounds. */
#include "monitor/devices/queue.h"

#include <linux/virtio_ring.h>

#include "monitor/devices/rule.h"

/* Both rings start with their flags and their index. */
#define RING_FLAGS 0
#define RING_INDEX 2
#define RING_ENTRIES 4

static bool check_area(struct memory *memory, uint64_t address, uint64_t size, uint64_t alignment,
                       struct error *err)
{
    void *unused = NULL;

    if (address % alignment != 0)
        return rule_broken(err, "a queue is not aligned");
    return memory_reach(memory, address, size, MEMORY_READ, &unused, err);
}

bool queue_start(struct queue *queue, struct memory *memory, struct error *err)
{
    uint64_t size = queue->size;

    if (size == 0 || size > QUEUE_SIZE_MAX || (size & (size - 1)) != 0)
        return rule_broken(err, "a queue's size is %u, which is no power of two up to %d",
                           queue->size, QUEUE_SIZE_MAX);
    queue->is_ready =
        check_area(memory, queue->descriptors, size * sizeof(struct vring_desc),
                   VRING_DESC_ALIGN_SIZE, err) &&
        check_area(memory, queue->available, RING_ENTRIES + size * sizeof(uint16_t),
                   VRING_AVAIL_ALIGN_SIZE, err) &&
        check_area(memory, queue->used, RING_ENTRIES + size * sizeof(struct vring_used_elem),
                   VRING_USED_ALIGN_SIZE, err);
    return queue->is_ready;
}

static bool add_buffer(struct memory *memory, const struct vring_desc *descriptor,
                       struct chain *chain, struct error *err)
{
    bool is_writable = descriptor->flags & VRING_DESC_F_WRITE;
    struct iovec *part = &chain->parts[chain->readable.count + chain->writable.count];
    struct span *span = is_writable ? &chain->writable : &chain->readable;

    if (descriptor->flags & ~(VRING_DESC_F_NEXT | VRING_DESC_F_WRITE))
        return rule_broken(err, "a descriptor has the flags %#x", descriptor->flags);
    if (!is_writable && chain->writable.count > 0)
        return rule_broken(err, "a buffer to read follows one to write");
    if (descriptor->len == 0)
        return rule_broken(err, "a buffer is empty");
    if (chain->readable.size + chain->writable.size + descriptor->len > CHAIN_BYTES_MAX)
        return rule_broken(err, "a chain of buffers is too large");
    if (!memory_reach(memory, descriptor->addr, descriptor->len,
                      is_writable ? MEMORY_WRITE : MEMORY_READ, &part->iov_base, err))
        return false;
    part->iov_len = descriptor->len;
    if (span->count++ == 0)
        span->parts = part;
    span->size += descriptor->len;
    return true;
}

static bool walk(const struct queue *queue, struct memory *memory, struct chain *chain,
                 struct error *err)
{
    struct vring_desc descriptor = {.flags = VRING_DESC_F_NEXT, .next = chain->head};

    for (uint32_t count = 0; descriptor.flags & VRING_DESC_F_NEXT; count++) {
        if (count == queue->size)
            return rule_broken(err, "a chain of descriptors has no end");
        if (descriptor.next >= queue->size)
            return rule_broken(err, "descriptor %u is past the end of its queue", descriptor.next);
        if (!memory_read(memory, queue->descriptors + descriptor.next * sizeof descriptor,
                         &descriptor, sizeof descriptor, err) ||
            !add_buffer(memory, &descriptor, chain, err))
            return false;
    }
    return true;
}

bool queue_take(struct queue *queue, struct memory *memory, struct chain *chain, struct error *err)
{
    uint64_t entry = queue->next_available % queue->size;
    uint16_t index = 0;

    chain->is_present = false;
    chain->readable = chain->writable = (struct span){chain->parts, 0, 0};
    if (!memory_load_index(memory, queue->available + RING_INDEX, &index, err))
        return false;

    uint16_t waiting = (uint16_t)(index - queue->next_available);
    if (waiting > queue->size)
        return rule_broken(err, "%u requests wait in a queue of %u", waiting, queue->size);
    if (waiting == 0)
        return true;
    if (!memory_read(memory, queue->available + RING_ENTRIES + entry * sizeof chain->head,
                     &chain->head, sizeof chain->head, err) ||
        !walk(queue, memory, chain, err))
        return false;
    queue->next_available++;
    chain->is_present = true;
    return true;
}

void queue_put_back(struct queue *queue)
{
    queue->next_available--;
}

bool queue_want_notifications(const struct queue *queue, struct memory *memory, bool wants,
                              struct error *err)
{
    return memory_store_index(memory, queue->used + RING_FLAGS, wants ? 0 : VRING_USED_F_NO_NOTIFY,
                              err);
}

bool queue_finish(struct queue *queue, struct memory *memory, uint16_t head, uint32_t written,
                  bool *interrupts, struct error *err)
{
    const struct vring_used_elem used = {head, written};
    uint64_t entry = queue->next_used++ % queue->size;
    uint16_t flags = 0;

    if (!memory_write(memory, queue->used + RING_ENTRIES + entry * sizeof used, &used, sizeof used,
                      err) ||
        !memory_store_index(memory, queue->used + RING_INDEX, queue->next_used, err) ||
        !memory_load_index(memory, queue->available + RING_FLAGS, &flags, err))
        return false;
    *interrupts |= !(flags & VRING_AVAIL_F_NO_INTERRUPT);
    return true;
}
