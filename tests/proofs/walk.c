/*
 * For any RAM, queue.c ends, keeps to its rings, and hands out only what the accessor gave it. The
 * accessor is a stand-in that may refuse anything and reads a new value each time, as if the guest
 * changed its memory between any two reads.
 */
#include <linux/virtio_ring.h>

#include "monitor/devices/queue.h"
#include "tests/proofs/proof.h"

static struct error err;
static struct queue queue;

/* A claim about one that is picked at will holds for all. */
static uint32_t watched;
static struct vring_desc watched_descriptor;
static void *watched_bytes;

static struct {
    uint64_t address, size;
} areas[3];
static uint32_t area_count, descriptor_count;
static uint16_t last_index;

void *nondet_pointer(void);
struct queue nondet_queue(void);
struct vring_desc nondet_descriptor(void);

bool memory_reach(struct memory *memory, uint64_t address, uint64_t size, enum memory_use use,
                  void **bytes_out, struct error *error)
{
    (void)memory, (void)error;
    if (nondet_bool() || (wide)address + size > UINT64_MAX)
        return false;
    *bytes_out = nondet_pointer();
    if (!queue.is_ready) {
        areas[area_count].address = address;
        areas[area_count++].size = size;
    } else if (descriptor_count - 1 == watched && address == watched_descriptor.addr &&
               size == watched_descriptor.len &&
               (use == MEMORY_WRITE) == !!(watched_descriptor.flags & VRING_DESC_F_WRITE)) {
        given(*bytes_out != NULL);
        watched_bytes = *bytes_out;
    }
    return true;
}

static bool is_in_area(size_t area, uint64_t address, uint64_t size)
{
    return lies_in(address, size, areas[area].address, areas[area].size);
}

bool memory_read(struct memory *memory, uint64_t address, void *copy, size_t size,
                 struct error *error)
{
    (void)memory, (void)error;
    if (size == sizeof(uint16_t)) {
        claim(is_in_area(1, address, size), "a head is read from the available ring");
        *(uint16_t *)copy = nondet_16();
        return nondet_bool();
    }
    claim(size == sizeof(struct vring_desc) && is_in_area(0, address, size),
          "a descriptor is read from the table");
    claim(descriptor_count < queue.size, "a walk ends within the queue's size");
    *(struct vring_desc *)copy =
        descriptor_count++ == watched ? watched_descriptor : nondet_descriptor();
    return nondet_bool();
}

bool memory_write(struct memory *memory, uint64_t address, const void *data, size_t size,
                  struct error *error)
{
    (void)memory, (void)data, (void)error;
    claim(is_in_area(2, address, size), "only the used ring is written");
    return nondet_bool();
}

bool memory_load_index(struct memory *memory, uint64_t address, uint16_t *index_out,
                       struct error *error)
{
    (void)memory, (void)error;
    claim(is_in_area(1, address, sizeof *index_out), "an index is read from the available ring");
    *index_out = last_index = nondet_16();
    return nondet_bool();
}

bool memory_store_index(struct memory *memory, uint64_t address, uint16_t index,
                        struct error *error)
{
    return memory_write(memory, address, &index, sizeof index, error);
}

static void check_start(const struct chain *chain)
{
    claim(queue.size <= sizeof chain->parts / sizeof *chain->parts, "the longest chain has room");
    claim(queue.size > 0 && (UINT16_MAX + 1) % queue.size == 0, "the rings wrap with the indexes");
    claim(area_count == 3, "the table and both rings are in RAM");
    claim(queue.descriptors % VRING_DESC_ALIGN_SIZE == 0 &&
              queue.available % VRING_AVAIL_ALIGN_SIZE == 0 &&
              queue.used % VRING_USED_ALIGN_SIZE == 0,
          "the table and both rings are aligned");
}

static void check_chain(const struct chain *chain)
{
    const struct span *readable = &chain->readable;
    const struct span *writable = &chain->writable;
    uint16_t waited = (uint16_t)(last_index - queue.next_available + 1);

    claim(waited > 0 && waited <= queue.size, "a chain was waiting, among no more than fit");
    claim(readable->count + writable->count == descriptor_count, "each descriptor is one buffer");
    claim(readable->parts == chain->parts &&
              (writable->count == 0 || writable->parts == chain->parts + readable->count),
          "the spans lie in a row in the chain");
    claim(readable->size + writable->size <= CHAIN_BYTES_MAX, "a chain's bytes are bounded");
    possible(descriptor_count == QUEUE_SIZE_MAX && readable->count > 0 && writable->count > 0,
             "a chain that fills the largest queue");
    if (watched >= descriptor_count)
        return;

    struct iovec part = chain->parts[watched];
    claim(watched_bytes && part.iov_base == watched_bytes && part.iov_len == watched_descriptor.len,
          "a buffer is what the accessor gave, for that use");
    claim(part.iov_len > 0, "no buffer is empty");
    claim(watched_descriptor.flags <= (VRING_DESC_F_NEXT | VRING_DESC_F_WRITE),
          "no flag is overlooked");
    claim((watched >= readable->count) == !!(watched_descriptor.flags & VRING_DESC_F_WRITE),
          "a buffer is in the span of its use");
}

int main(void)
{
    struct chain chain;
    bool interrupts = false;

    watched = nondet_32();
    watched_descriptor = nondet_descriptor();
    queue = nondet_queue();
    queue.is_ready = false;
    if (!queue_start(&queue, NULL, &err))
        return 0;
    check_start(&chain);
    if (!queue_want_notifications(&queue, NULL, nondet_bool(), &err) ||
        !queue_take(&queue, NULL, &chain, &err) || !chain.is_present)
        return 0;
    check_chain(&chain);
    return queue_finish(&queue, NULL, chain.head, nondet_32(), &interrupts, &err);
}
