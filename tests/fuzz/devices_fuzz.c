/*
 * hutch-monitor's devices survive a guest that owns its kernel. The input is a script of accesses,
 * writes to memory and moves of the host. It goes on after a broken rule, as another vCPU might.
 */
#include "base/cursor.h"
#include "monitor/devices/throttle.h"
#include "monitor/state.h"
#include "tests/support/driver.h"
#include "tests/support/fuzz.h"

static struct cursor script;
static struct bus bus;
static struct error err;
static struct block_request request;
static unsigned requesting_disk;
static struct throttle throttle;

static uint64_t take(unsigned width)
{
    return cursor_little_endian(&script, width);
}

/* Mostly small, which gets far; or of any size. */
static uint64_t take_number(void)
{
    static const unsigned widths[] = {1, 1, 1, 2, 2, 3, 4, 8};

    return take(widths[take(1) % COUNT_OF(widths)]);
}

/* The host's kernel would use these as they are. What it may write must be on record. */
static void check_span(struct span span, bool is_written)
{
    uint64_t size = 0;

    for (size_t i = 0; i < span.count; i++) {
        uint64_t start = (uintptr_t)span.parts[i].iov_base - (uintptr_t)bus.memory.bytes;
        uint64_t length = span.parts[i].iov_len;

        fuzz_require(length > 0 && start < DRIVER_RAM && length <= DRIVER_RAM - start);
        for (uint64_t page = start / PAGE_BYTES; page * PAGE_BYTES < start + length; page++)
            fuzz_require(!is_written || *bus.memory.written >> page & 1);
        size += length;
    }
    fuzz_require(size == span.size && size <= CHAIN_BYTES_MAX);
}

static int64_t move(void *context, unsigned port, enum port_way way, struct span bytes)
{
    int64_t count = (int64_t)take(1) - 1;

    fuzz_require(context == &bus && port < PORTS_MAX && bytes.size > 0);
    check_span(bytes, way == PORT_TO_GUEST);
    return count > 200 ? (int64_t)bytes.size : SMALLER(count, (int64_t)bytes.size);
}

static struct access take_access(uint64_t address)
{
    uint64_t how = take(1);

    return (struct access){address, how & 0x70 ? 4 : 1 + how % 8, how & 0x80, take_number()};
}

static void access_address(void)
{
    uint64_t device = take(1) % (DRIVER_DEVICES + 1);
    struct access access =
        take_access(BUS_VIRTIO_ADDRESS + device * BUS_VIRTIO_BYTES + take_number());
    struct bus_errand errand;

    if (bus_access_address(&bus, &access, &errand, &err))
        fuzz_require(errand.disks >> bus.disk_count == 0);
}

static void access_port(void)
{
    struct access access = take_access((uint16_t)(SERIAL_PORT + take_number()));

    fuzz_require(!bus_access_port(&bus, &access).prints || (access.is_write && access.size == 1));
}

static void start_device(void)
{
    fuzz_require(driver_start(&bus, take(1) % DRIVER_DEVICES, &err));
}

static void write_memory(void)
{
    uint64_t address = take(2) % (DRIVER_BUFFERS + PAGE_BYTES);
    struct bytes content = cursor_take(&script, take(1) % 33);

    if (content.size > 0)
        memcpy(bus.memory.bytes + address, content.data, content.size);
}

static void offer_chain(void)
{
    static const struct {
        unsigned device, queue;
    } targets[] = {{DRIVER_PORTS, 2}, {DRIVER_PORTS, 3}, {DRIVER_PORTS, 4}, {DRIVER_PORTS, 5},
                   {DRIVER_PORTS, 6}, {DRIVER_PORTS, 7}, {DRIVER_ROOT, 0},  {DRIVER_VOLUME, 0}};
    struct vring_desc buffers[DRIVER_QUEUE_SIZE];
    uint64_t target = take(1) % COUNT_OF(targets);
    unsigned count = 1 + take(1) % DRIVER_QUEUE_SIZE;

    for (unsigned i = 0; i < count; i++) {
        uint64_t address = DRIVER_BUFFERS + take_number(), length = take_number(), how = take(1);

        buffers[i] = (struct vring_desc){address, (uint32_t)length, how & 7, (uint16_t)(how >> 3)};
    }
    driver_offer(&bus, targets[target].device, targets[target].queue, buffers, count, &err);
}

static void request_of_disk(void)
{
    unsigned device = DRIVER_ROOT + take(1) % 2;
    uint64_t type = take(1) % 16, sector = take_number(), size = take_number();
    const struct virtio_blk_discard_write_zeroes range = {sector, (uint32_t)take_number(), 0};

    memcpy(bus.memory.bytes + DRIVER_DATA, &range, sizeof range);
    driver_request(&bus, device, (uint32_t)type, sector, (uint32_t)size * 16, &err);
}

static void tell_of_port(void)
{
    uint64_t what = take(1);

    driver_tell(&bus, (struct virtio_console_control){what & 3, what >> 2 & 7, what >> 5 & 1},
                &err);
}

static void write_rings(void)
{
    uint64_t which = take(1);
    uint8_t *rings = (uint8_t *)driver_rings(&bus, which / VIRTIO_QUEUES_MAX % DRIVER_DEVICES,
                                             which % VIRTIO_QUEUES_MAX);
    uint64_t offset = take(1) % sizeof(struct driver_rings);

    rings[offset] = (uint8_t)take(1);
}

/* As in the monitor, anything may happen between the start of a request and its end. */
static void serve_disk(void)
{
    if (request.verb != BLOCK_NONE) {
        (void)!block_finish(&bus.disks[requesting_disk], &bus.memory, &request,
                            (enum block_outcome)(take(1) % 3), &err);
        request.verb = BLOCK_NONE;
        return;
    }
    requesting_disk = take(1) % 2;
    if (!block_take(&bus.disks[requesting_disk], &bus.memory, &request, &err))
        request.verb = BLOCK_NONE;
    if (request.verb == BLOCK_NONE)
        return;
    fuzz_require(request.offset <= DRIVER_DISK_BYTES &&
                 request.size <= DRIVER_DISK_BYTES - request.offset);
    if (request.verb == BLOCK_WRITE || request.verb == BLOCK_DISCARD || request.verb == BLOCK_ZERO)
        fuzz_require(bus.disks[requesting_disk].is_writable);
    if (request.verb == BLOCK_READ || request.verb == BLOCK_WRITE) {
        uint64_t opened_at = throttle_opens_at(&throttle);

        check_span(request.data, request.verb == BLOCK_READ);
        fuzz_require(request.data.size == request.size);
        throttle_charge(&throttle, request.size, opened_at);
        fuzz_require(throttle_opens_at(&throttle) >= opened_at);
    }
}

static void wake_port(void)
{
    uint64_t which = take(1);

    (void)!ports_serve(&bus.ports, &bus.memory, ports_event(which % PORTS_MAX, which >> 1 & 1),
                       &err);
}

/* Whatever a guest has done to its devices can be saved, and comes back as it was. */
static void save_and_restore(void)
{
    static union {
        struct state_head head;
        char bytes[2 * PAGE_BYTES];
    } file;
    static struct bus fresh;
    struct state_head again;
    struct state state;

    fresh = (struct bus){bus.memory, .ports = ports_make(PORTS_MAX, move, &bus), .disk_count = 2};
    for (unsigned i = 0; i < fresh.disk_count; i++)
        fresh.disks[i] = block_make(DRIVER_DISK_BYTES, i == 1);
    state_describe(&bus, 0, &file.head);
    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++)
        file.head.irqchips[i].chip_id = i;
    fuzz_require(state_read((struct bytes){file.bytes, sizeof file}, &fresh, 0, &state, &err));
    state_describe(&fresh, 0, &again);
    fuzz_require(memcmp(&again.devices, &file.head.devices, sizeof again.devices) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const moves[])(void) = {
        access_address, access_port, start_device, write_memory, write_rings,     request_of_disk,
        tell_of_port,   offer_chain, serve_disk,   wake_port,    save_and_restore};
    static _Alignas(16) uint8_t ram[DRIVER_RAM];
    static uint64_t written;
    const uint32_t lines = ((1U << DRIVER_DEVICES) - 1) << BUS_VIRTIO_IRQ | 1U << SERIAL_IRQ;

    script = cursor_over((struct bytes){(const char *)data, size});
    driver_make_bus(&bus, ram, &written, move);
    request.verb = BLOCK_NONE;
    throttle = (struct throttle){.bytes_per_second = 1 << 20, .operations_per_second = 100};
    for (unsigned device = 0, started = (unsigned)take(1); device < DRIVER_DEVICES; device++)
        fuzz_require(started >> device & 1 || driver_start(&bus, device, &err));
    while (script.rest.size > 0 && !script.overrun) {
        moves[take(1) % COUNT_OF(moves)]();
        fuzz_require((bus_take_interrupts(&bus) & ~lines) == 0);
    }
    return 0;
}
