/* What the probe needs of a kernel. It takes no interrupt, and polls. */
#include "tests/monitor/driver.h"

#include <linux/serial_reg.h>
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>

#define STATUS_AGREED \
    (VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER | VIRTIO_CONFIG_S_FEATURES_OK)

uint32_t port_read(uint16_t port, unsigned size)
{
    uint32_t value = 0;

    if (size == 1)
        __asm__ volatile("inb %1, %b0" : "+a"(value) : "d"(port));
    else if (size == 2)
        __asm__ volatile("inw %1, %w0" : "+a"(value) : "d"(port));
    else
        __asm__ volatile("inl %1, %0" : "+a"(value) : "d"(port));
    return value;
}

void port_write(uint16_t port, unsigned size, uint32_t value)
{
    if (size == 1)
        __asm__ volatile("outb %b0, %1" : : "a"(value), "d"(port));
    else if (size == 2)
        __asm__ volatile("outw %w0, %1" : : "a"(value), "d"(port));
    else
        __asm__ volatile("outl %0, %1" : : "a"(value), "d"(port));
}

uint64_t address_read(uint64_t address, unsigned size)
{
    uint64_t value = 0;

    if (size == 1)
        __asm__ volatile("movb (%1), %b0" : "+r"(value) : "r"(address) : "memory");
    else if (size == 2)
        __asm__ volatile("movw (%1), %w0" : "+r"(value) : "r"(address) : "memory");
    else if (size == 4)
        __asm__ volatile("movl (%1), %k0" : "+r"(value) : "r"(address) : "memory");
    else
        __asm__ volatile("movq (%1), %0" : "+r"(value) : "r"(address) : "memory");
    return value;
}

void address_write(uint64_t address, unsigned size, uint64_t value)
{
    if (size == 1)
        __asm__ volatile("movb %b0, (%1)" : : "r"(value), "r"(address) : "memory");
    else if (size == 2)
        __asm__ volatile("movw %w0, (%1)" : : "r"(value), "r"(address) : "memory");
    else if (size == 4)
        __asm__ volatile("movl %k0, (%1)" : : "r"(value), "r"(address) : "memory");
    else
        __asm__ volatile("movq %0, (%1)" : : "r"(value), "r"(address) : "memory");
}

void say(const char *text)
{
    port_write(SERIAL_PORT + UART_LCR, 1, UART_LCR_WLEN8);
    port_write(SERIAL_PORT + UART_MCR, 1, 0);
    for (; *text; text++)
        port_write(SERIAL_PORT, 1, (uint8_t)*text);
}

void say_number(uint64_t number)
{
    char digits[21];
    char *first = &digits[20];

    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    say(first);
}

void need(bool holds, const char *otherwise, uint64_t number)
{
    if (holds)
        return;
    say("\nprobe: failed: ");
    say(otherwise);
    say(" ");
    say_number(number);
    say("\n");
    __builtin_trap();
}

uint64_t register_address(enum device device, unsigned offset)
{
    return FIRST_DEVICE + device * PAGE + offset;
}

void register_write(enum device device, unsigned offset, uint32_t value)
{
    address_write(register_address(device, offset), sizeof value, value);
}

void device_start(enum device device)
{
    register_write(device, VIRTIO_MMIO_STATUS, 0);
    register_write(device, VIRTIO_MMIO_DRIVER_FEATURES_SEL, VIRTIO_F_VERSION_1 / 32);
    register_write(device, VIRTIO_MMIO_DRIVER_FEATURES, 1 << VIRTIO_F_VERSION_1 % 32);
    register_write(device, VIRTIO_MMIO_STATUS, STATUS_AGREED);
    need(address_read(register_address(device, VIRTIO_MMIO_STATUS), 4) == STATUS_AGREED,
         "no agreement with device", device);
}

void queue_describe(struct queue *queue, enum device device, uint32_t number)
{
    queue->device = device;
    queue->number = number;
    queue->available.index = queue->used.index = 0;
    register_write(device, VIRTIO_MMIO_QUEUE_SEL, number);
    register_write(device, VIRTIO_MMIO_QUEUE_NUM, QUEUE_SIZE);
    register_write(device, VIRTIO_MMIO_QUEUE_DESC_LOW, (uint32_t)(uintptr_t)queue->descriptors);
    register_write(device, VIRTIO_MMIO_QUEUE_AVAIL_LOW, (uint32_t)(uintptr_t)&queue->available);
    register_write(device, VIRTIO_MMIO_QUEUE_USED_LOW, (uint32_t)(uintptr_t)&queue->used);
}

void queue_enable(const struct queue *queue)
{
    register_write(queue->device, VIRTIO_MMIO_QUEUE_READY, 1);
    register_write(queue->device, VIRTIO_MMIO_STATUS, STATUS_AGREED | VIRTIO_CONFIG_S_DRIVER_OK);
}

void queue_set(struct queue *queue, uint16_t index, const volatile void *buffer, uint32_t size,
               uint16_t flags)
{
    queue->descriptors[index] =
        (struct vring_desc){(uintptr_t)buffer, size, flags, (uint16_t)(index + 1)};
}

void queue_offer(struct queue *queue, uint16_t head)
{
    queue->available.heads[queue->available.index % QUEUE_SIZE] = head;
    queue->available.index++;
    queue_notify(queue);
}

void queue_notify(const struct queue *queue)
{
    register_write(queue->device, VIRTIO_MMIO_QUEUE_NOTIFY, queue->number);
}

void queue_await(const struct queue *queue)
{
    while (queue->used.index != queue->available.index)
        __asm__ volatile("pause" : : : "memory");
}
