/* A saved machine. The supervisor has authenticated it, but its writer may have been taken over. */
#include "monitor/state.h"

#include <string.h>

#include "base/cursor.h"

#define refuse(...) error_set(err, ERROR_INVALID, __VA_ARGS__)

_Static_assert(sizeof(struct state_head) == 4808 && sizeof(struct state_cpu) == 10256,
               "version 1 of the format has these sizes");
_Static_assert(PORTS_MAX == 2 && VIRTIO_QUEUES_MAX == 8 && 1 + BUS_DISKS_MAX == 11,
               "and room for this many devices");

static void describe_virtio(const struct virtio *device, struct state_virtio *saved)
{
    const struct virtio_registers *registers = &device->registers;

    *saved = (struct state_virtio){
        registers->driver_features,      registers->status,
        registers->interrupt_status,     registers->device_features_half,
        registers->driver_features_half, .queue_number = registers->queue_number};
    for (unsigned i = 0; i < device->model.queue_count; i++) {
        const struct queue *queue = &device->queues[i];

        saved->ready_queues |= (uint32_t)queue->is_ready << i;
        saved->queues[i] =
            (struct state_queue){queue->descriptors, queue->available,      queue->used,
                                 queue->size,        queue->next_available, queue->next_used};
    }
}

void state_describe(struct bus *bus, unsigned cpu_count, struct state_head *head)
{
    const struct serial *serial = &bus->serial;

    *head = (struct state_head){STATE_MAGIC,
                                bus->memory.size,
                                cpu_count,
                                bus->ports.count,
                                bus->disk_count,
                                .devices.serial = {serial->divisor[0], serial->divisor[1],
                                                   serial->enabled_interrupts, serial->line_control,
                                                   serial->modem_control, serial->scratch,
                                                   serial->has_sent}};
    for (unsigned i = 0; i < bus->ports.count; i++) {
        const struct port *port = &bus->ports.items[i];

        head->devices.ports[i] = (struct state_port){(uint8_t)port->stage, port->is_open_in_guest,
                                                     port->seems_connected, 0, port->sent};
    }
    for (unsigned i = 0; i < bus_virtio_count(bus); i++)
        describe_virtio(bus_virtio(bus, i), &head->devices.virtio[i]);
}

/* A queue passes the same checks as when a driver starts it. */
static bool restore_virtio(const struct state_virtio *saved, struct virtio *device,
                           struct memory *memory, struct error *err)
{
    device->registers = (struct virtio_registers){saved->status,
                                                  saved->interrupt_status,
                                                  saved->device_features_half,
                                                  saved->driver_features_half,
                                                  saved->queue_number,
                                                  saved->driver_features};
    for (unsigned i = 0; i < device->model.queue_count; i++) {
        const struct state_queue *queue = &saved->queues[i];

        device->queues[i] =
            (struct queue){queue->descriptors,    queue->available, queue->used, queue->size,
                           queue->next_available, queue->next_used, false};
        if (saved->ready_queues >> i & 1 && !queue_start(&device->queues[i], memory, err))
            return false;
    }
    return true;
}

static bool restore_devices(const struct state_devices *saved, struct bus *bus, struct error *err)
{
    const uint8_t *serial = saved->serial;

    bus->serial = (struct serial){
        {serial[0], serial[1]}, serial[2], serial[3], serial[4], serial[5], serial[6]};
    for (unsigned i = 0; i < bus->ports.count; i++) {
        const struct state_port *port = &saved->ports[i];

        if (port->stage > PORT_READY || port->sent > CHAIN_BYTES_MAX)
            return refuse("a port is in no known state");
        bus->ports.items[i] =
            (struct port){port->stage, port->is_open_in_guest, port->seems_connected, port->sent};
    }
    for (unsigned i = 0; i < bus_virtio_count(bus); i++)
        if (!restore_virtio(&saved->virtio[i], bus_virtio(bus, i), &bus->memory, err))
            return false;
    return true;
}

uint64_t state_pages_offset(const struct state_head *head)
{
    uint64_t size = sizeof *head + head->cpu_count * sizeof(struct state_cpu) +
                    head->run_count * sizeof(struct state_run);

    return (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

/* The first page from PAGE on that IS_IN the set, or END. */
static uint64_t find_page(const uint64_t *pages, uint64_t page, uint64_t end, bool is_in)
{
    for (; page < end; page = page / 64 * 64 + 64) {
        uint64_t bits = (is_in ? pages[page / 64] : ~pages[page / 64]) >> page % 64;

        if (bits)
            return SMALLER(page + (uint64_t)__builtin_ctzll(bits), end);
    }
    return end;
}

bool state_next_run(const uint64_t *pages, uint64_t ram, struct state_run *run)
{
    uint64_t end = ram / PAGE_BYTES;
    uint64_t first = find_page(pages, (uint64_t)run->first + run->count, end, true);

    *run = (struct state_run){(uint32_t)first,
                              (uint32_t)(find_page(pages, first, end, false) - first)};
    return run->count > 0;
}

static bool check_parts(const struct state *state, uint64_t file_size, struct error *err)
{
    const struct state_head *head = state->head;
    uint64_t end = 0;
    uint64_t pages = 0;

    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++)
        if (head->irqchips[i].chip_id != i)
            return refuse("its interrupt controllers are out of order");
    for (uint32_t i = 0; i < head->cpu_count; i++)
        if (state->cpus[i].msrs.count > STATE_MSRS_MAX)
            return refuse("a processor has too many registers");
    for (uint32_t i = 0; i < head->run_count; i++) {
        const struct state_run *run = &state->runs[i];

        if (run->count == 0 || run->first < end)
            return refuse("its pages are out of order");
        end = (uint64_t)run->first + run->count;
        pages += run->count;
    }
    if (end > head->ram / PAGE_BYTES)
        return refuse("it has pages beyond its RAM");
    return file_size == state->pages_offset + pages * PAGE_BYTES ||
           refuse("its size is not that of its pages");
}

bool state_read(struct bytes file, struct bus *bus, unsigned cpu_count, struct state *state,
                struct error *err)
{
    struct cursor cursor = cursor_over(file);
    const struct state_head *head = (const void *)cursor_take(&cursor, sizeof *head).data;

    if (cursor.overrun || memcmp(head->magic, STATE_MAGIC, sizeof head->magic) != 0)
        return refuse("it lacks \"" STATE_MAGIC "\", and may be from a later hutch");
    if (head->ram != bus->memory.size || head->cpu_count != cpu_count ||
        head->port_count != bus->ports.count || head->disk_count != bus->disk_count)
        return refuse("it is of another machine");
    state->head = head;
    state->cpus = (const void *)cursor_take(&cursor, cpu_count * sizeof *state->cpus).data;
    state->runs = (const void *)cursor_take(&cursor, head->run_count * sizeof *state->runs).data;
    state->pages_offset = state_pages_offset(head);
    if (cursor.overrun)
        return refuse("it was cut short");
    return check_parts(state, file.size, err) && restore_devices(&head->devices, bus, err);
}
