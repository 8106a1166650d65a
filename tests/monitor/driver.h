/* What the probe needs of a kernel: a console, and a virtio driver that can be made to err. */
#pragma once

#include <linux/virtio_ring.h>
#include <stdbool.h>
#include <stdint.h>

#define PAGE ((uint64_t)4096)
#define GIB ((uint64_t)1 << 30)
#define SERIAL_PORT 0x3f8
#define FIRST_DEVICE ((uint64_t)0xd0000000)
#define QUEUE_SIZE 8

enum device { PORTS, ROOT, VOLUME, DEVICE_COUNT };
enum { CONTROL_TO_GUEST = 2, CONTROL_TO_HOST, WIRE_TO_GUEST, WIRE_TO_HOST };

struct queue {
    _Alignas(16) volatile struct vring_desc descriptors[QUEUE_SIZE];
    volatile struct {
        uint16_t flags, index, heads[QUEUE_SIZE];
    } available;
    volatile struct {
        uint16_t flags, index;
        struct vring_used_elem entries[QUEUE_SIZE];
    } used;
    enum device device;
    uint32_t number;
};

/* SIZE is 1, 2 or 4 for a port, and may be 8 for an address. */
uint32_t port_read(uint16_t port, unsigned size);
void port_write(uint16_t port, unsigned size, uint32_t value);
uint64_t address_read(uint64_t address, unsigned size);
void address_write(uint64_t address, unsigned size, uint64_t value);

void say(const char *text);
void say_number(uint64_t number);

/* Says what was wrong with which number, and resets the machine. */
void need(bool holds, const char *otherwise, uint64_t number);

uint64_t register_address(enum device device, unsigned offset);
void register_write(enum device device, unsigned offset, uint32_t value);

/* Resets the device, and agrees on the least features. */
void device_start(enum device device);

/* Tells the device of a sound queue, which stays selected. The second call makes it live. */
void queue_describe(struct queue *queue, enum device device, uint32_t number);
void queue_enable(const struct queue *queue);

void queue_set(struct queue *queue, uint16_t index, const volatile void *buffer, uint32_t size,
               uint16_t flags);
void queue_offer(struct queue *queue, uint16_t head);
void queue_notify(const struct queue *queue);
void queue_await(const struct queue *queue);

/* Called by entry.S, with what the monitor says of the machine. */
struct start_info;
void probe(const struct start_info *info, const char *name);
