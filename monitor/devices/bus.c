/* All of a machine's devices, and which of them an address belongs to. */
#include "monitor/devices/bus.h"

struct bus_errand bus_access_port(struct bus *bus, struct access *access)
{
    access->address -= SERIAL_PORT;
    if (access->address >= SERIAL_REGISTERS || access->size != 1) {
        access->value = UINT64_MAX;
        return (struct bus_errand){0};
    }
    return (struct bus_errand){.prints =
                                   serial_access(&bus->serial, access, &bus->serial_interrupts)};
}

bool bus_access_address(struct bus *bus, struct access *access, struct bus_errand *errand,
                        struct error *err)
{
    uint64_t number = (access->address - BUS_VIRTIO_ADDRESS) / BUS_VIRTIO_BYTES;
    struct virtio_event event;

    *errand = (struct bus_errand){0};
    if (number >= bus_virtio_count(bus)) {
        access->value = UINT64_MAX;
        return true;
    }
    access->address %= BUS_VIRTIO_BYTES;
    if (!virtio_access(bus_virtio(bus, (unsigned)number), &bus->memory, access, &event, err))
        return false;
    if (number == 0)
        return ports_serve(&bus->ports, &bus->memory, event, err);
    errand->disks = event.queues << (number - 1);
    return true;
}

uint32_t bus_take_interrupts(struct bus *bus)
{
    uint32_t lines = (uint32_t)bus->serial_interrupts << SERIAL_IRQ;

    bus->serial_interrupts = false;
    for (unsigned i = 0; i < bus_virtio_count(bus); i++) {
        struct virtio *device = bus_virtio(bus, i);

        lines |= (uint32_t)device->interrupts << (BUS_VIRTIO_IRQ + i);
        device->interrupts = false;
    }
    return lines;
}
