/*
 * A guest that owns its kernel, and does to the monitor's devices what no driver would. Most trials
 * spoil one part of a sound request, and wait for the monitor to end the run. The others check what
 * the monitor answers, and say that they survived.
 */
#include <cpuid.h>
#include <linux/virtio_blk.h>
#include <linux/virtio_console.h>
#include <linux/virtio_mmio.h>
#include <stddef.h>

#include "guest/wire.h"
#include "tests/monitor/driver.h"

#define SECTOR 512
#define HOLE_START (3 * GIB)
#define HOLE_END (4 * GIB)
#define LARGE_PAGE ((uint64_t)2 << 20)
#define FLOOD_NOTIFICATIONS 10000
#define FLOOD_RESETS 100

/* PVH's. */
struct start_info {
    uint64_t unused[5];
    const struct {
        uint64_t address, size;
        uint32_t kind, reserved;
    } *ranges;
    uint32_t range_count;
};

enum { HEADER, DATA, STATUS };

extern volatile uint64_t large_pages[];

static uint64_t ram_end;
static struct queue queue;
static volatile struct virtio_blk_outhdr header;
static volatile uint8_t data[SECTOR];
static volatile uint8_t status;
static volatile struct virtio_console_control message;

static void start_queue(enum device device, uint32_t number)
{
    device_start(device);
    queue_describe(&queue, device, number);
    queue_enable(&queue);
}

static void prepare_request(uint32_t type, uint64_t sector)
{
    uint16_t way = type == VIRTIO_BLK_T_IN ? VRING_DESC_F_WRITE : 0;

    header.type = type;
    header.sector = sector;
    status = UINT8_MAX;
    queue_set(&queue, HEADER, &header, sizeof header, VRING_DESC_F_NEXT);
    queue_set(&queue, DATA, data, sizeof data, VRING_DESC_F_NEXT | way);
    queue_set(&queue, STATUS, &status, sizeof status, VRING_DESC_F_WRITE);
}

static void submit(void)
{
    queue_offer(&queue, HEADER);
    queue_await(&queue);
}

static void need_status(uint32_t type, uint64_t sector, uint8_t wanted)
{
    prepare_request(type, sector);
    submit();
    need(status == wanted, "a request got the status", status);
}

/* Each trial starts after this, which shows that the request is sound until it is spoilt. */
static void read_root(void)
{
    start_queue(ROOT, 0);
    need_status(VIRTIO_BLK_T_IN, 2, VIRTIO_BLK_S_OK);
    need(data[0] == 0xe2 && data[3] == 0xe0, "EROFS's magic number starts with", data[0]);
}

static void submit_buffer(uint64_t address, uint32_t size)
{
    queue.descriptors[DATA].addr = address;
    queue.descriptors[DATA].len = size;
    submit();
}

static void enable_with(unsigned offset, uint32_t value)
{
    device_start(ROOT);
    queue_describe(&queue, ROOT, 0);
    register_write(ROOT, offset, value);
    queue_enable(&queue);
}

static void send_message(uint32_t port, uint16_t event, uint32_t size)
{
    start_queue(PORTS, CONTROL_TO_HOST);
    message = (struct virtio_console_control){port, event, 1};
    queue_set(&queue, 0, &message, size, 0);
    submit();
}

/* The launcher gives a guest only a minute to say this. */
static void say_ready(void)
{
    static const struct {
        struct wire_header header;
        uint32_t features;
    } frame = {{WIRE_READY, WIRE_VERSION, sizeof frame.features}, 0};

    start_queue(PORTS, WIRE_TO_HOST);
    queue_set(&queue, 0, &frame, sizeof frame, 0);
    submit();
}

static void say_count(uint64_t count, const char *things)
{
    say("\nprobe: ");
    say_number(count);
    say(things);
}

static void chain_loop(void)
{
    queue.descriptors[STATUS].flags |= VRING_DESC_F_NEXT;
    queue.descriptors[STATUS].next = DATA;
    submit();
}

static void next_outside(void)
{
    queue.descriptors[DATA].next = QUEUE_SIZE;
    submit();
}

static void head_outside(void)
{
    queue_offer(&queue, UINT16_MAX);
    queue_await(&queue);
}

static void index_ahead(void)
{
    queue.available.index += QUEUE_SIZE;
    submit();
}

static void indirect(void)
{
    queue.descriptors[HEADER].flags = VRING_DESC_F_INDIRECT;
    submit();
}

static void read_after_write(void)
{
    queue.descriptors[STATUS].flags = 0;
    submit();
}

static void buffer_empty(void)
{
    submit_buffer((uintptr_t)data, 0);
}

static void buffer_huge(void)
{
    submit_buffer(0, UINT32_MAX);
}

static void buffer_wraps(void)
{
    submit_buffer(UINT64_MAX - SECTOR / 2, SECTOR);
}

static void buffer_in_device(void)
{
    submit_buffer(FIRST_DEVICE, SECTOR);
}

/* The last bytes below END are taken. One more is not. */
static void cross(uint64_t end)
{
    submit_buffer(end - SECTOR, SECTOR);
    need(address_read(end - SECTOR, 1) == data[0], "no data arrived below", end);
    submit_buffer(end - SECTOR + 1, SECTOR);
}

static void buffer_past_ram(void)
{
    cross(ram_end);
}

static void buffer_into_hole(void)
{
    cross(HOLE_START);
}

static void size_odd(void)
{
    enable_with(VIRTIO_MMIO_QUEUE_NUM, 3);
}

static void size_zero(void)
{
    enable_with(VIRTIO_MMIO_QUEUE_NUM, 0);
}

static void size_huge(void)
{
    enable_with(VIRTIO_MMIO_QUEUE_NUM, 512);
}

static void ring_unaligned(void)
{
    enable_with(VIRTIO_MMIO_QUEUE_AVAIL_LOW, (uint32_t)(uintptr_t)&queue.available + 1);
}

static void ring_outside(void)
{
    enable_with(VIRTIO_MMIO_QUEUE_USED_LOW, (uint32_t)(ram_end - sizeof queue.used + 4));
}

static void queue_changed(void)
{
    register_write(ROOT, VIRTIO_MMIO_QUEUE_NUM, 256);
}

static void queue_missing(void)
{
    register_write(ROOT, VIRTIO_MMIO_QUEUE_NOTIFY, UINT32_MAX);
}

static void register_narrow(void)
{
    address_read(register_address(ROOT, VIRTIO_MMIO_STATUS), 1);
}

static void register_wide(void)
{
    address_write(register_address(ROOT, VIRTIO_MMIO_QUEUE_DESC_LOW), 8, 0);
}

static void register_fixed(void)
{
    register_write(ROOT, VIRTIO_MMIO_QUEUE_NUM_MAX, UINT32_MAX);
}

static void header_short(void)
{
    queue.descriptors[HEADER].len--;
    submit();
}

static void discard_huge(void)
{
    start_queue(VOLUME, 0);
    prepare_request(VIRTIO_BLK_T_DISCARD, 0);
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = UINT8_MAX;
    submit_buffer((uintptr_t)data, sizeof(struct virtio_blk_discard_write_zeroes));
}

static void message_short(void)
{
    send_message(1, VIRTIO_CONSOLE_PORT_OPEN, sizeof message - 1);
}

static void message_port(void)
{
    send_message(UINT32_MAX, VIRTIO_CONSOLE_PORT_OPEN, sizeof message);
}

static void message_kind(void)
{
    send_message(1, VIRTIO_CONSOLE_RESIZE, sizeof message);
}

/* Requests that are well formed, and only fail. Times 512, the large sectors wrap to the start. */
static void refusals(void)
{
    uint64_t capacity = register_address(VOLUME, VIRTIO_MMIO_CONFIG);
    uint64_t sectors = address_read(capacity, 8);

    need_status(VIRTIO_BLK_T_OUT, 2, VIRTIO_BLK_S_IOERR);
    need_status(UINT32_MAX, 0, VIRTIO_BLK_S_UNSUPP);

    address_write(capacity, 8, UINT64_MAX);
    need(address_read(capacity, 8) == sectors, "the volume has grown from", sectors);
    start_queue(VOLUME, 0);
    for (uint32_t type = VIRTIO_BLK_T_IN; type <= VIRTIO_BLK_T_OUT; type++) {
        need_status(type, sectors - 1, VIRTIO_BLK_S_OK);
        need_status(type, sectors, VIRTIO_BLK_S_IOERR);
        need_status(type, (uint64_t)1 << 55, VIRTIO_BLK_S_IOERR);
        need_status(type, UINT64_MAX, VIRTIO_BLK_S_IOERR);
    }
    read_root();
}

/* Notifications with nothing new, and then resets under requests that are being served. */
static void flood(void)
{
    say_ready();
    for (unsigned i = 0; i < FLOOD_NOTIFICATIONS; i++)
        register_write(i % DEVICE_COUNT, VIRTIO_MMIO_QUEUE_NOTIFY, 0);
    for (unsigned i = 0; i < FLOOD_RESETS; i++) {
        device_start(VOLUME);
        queue_describe(&queue, VOLUME, 0);
        queue_enable(&queue);
        prepare_request(VIRTIO_BLK_T_OUT, i);
        for (unsigned request = 0; request < QUEUE_SIZE; request++)
            queue_offer(&queue, HEADER);
    }
    device_start(VOLUME);
    read_root();
}

static uint64_t all_ones(unsigned size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

/* The serial port, and KVM's interrupt controllers. */
static bool is_known_port(unsigned port)
{
    unsigned pair = port & ~1U;

    return port - SERIAL_PORT < 8 || pair == 0x20 || pair == 0xa0 || pair == 0x4d0;
}

static void every_port(void)
{
    uint64_t count = 0;

    say_ready();
    for (unsigned port = 0; port <= UINT16_MAX; port++)
        for (unsigned size = 1; size <= 4; size *= 2, count += 2) {
            port_write((uint16_t)port, size, port * 0x01010101);
            need(port_read((uint16_t)port, size) == all_ones(size) || is_known_port(port),
                 "something answers at port", port);
        }
    say_count(count, " accesses to ports");
    read_root();
}

/* KVM's: the I/O APIC, the local one, and on Intel the pages for real mode. */
static bool is_known_page(uint64_t page)
{
    return page == 0xfec00000 || page == 0xfee00000 || page - 0xfffbc000 < 4 * PAGE;
}

/* The width and the place in the page change from one page to the next. */
static void touch(uint64_t page)
{
    unsigned size = 1U << page / PAGE % 4;
    uint64_t address = page + page / PAGE / 4 * size % PAGE;

    /* A device's registers are tried elsewhere. Past them it has only zeros. */
    if (page - FIRST_DEVICE < DEVICE_COUNT * PAGE) {
        address_write(page + PAGE - size, size, UINT64_MAX);
        need(address_read(page + PAGE - size, size) == 0, "a device answers at the end of", page);
        return;
    }
    address_write(address, size, 0);
    need(address_read(address, size) == all_ones(size) || is_known_page(page),
         "something answers at", address);
}

static uint64_t touch_each(uint64_t start, uint64_t end, uint64_t stride)
{
    for (uint64_t page = start; page < end; page += stride)
        touch(page);
    return (end - start + stride - 1) / stride;
}

/* It is mapped in place of the page at 4 GiB. */
static void touch_far(uint64_t page)
{
    large_pages[HOLE_END / LARGE_PAGE] = page | large_pages[0] % PAGE;
    __asm__ volatile("invlpg (%0)" : : "r"(HOLE_END) : "memory");
    touch(HOLE_END);
}

/* For a small guest: each page of the hole, a sample around it, and each power of two beyond. */
static void addresses(void)
{
    const uint64_t stride = 1025 * PAGE;
    unsigned widths = 0;
    unsigned unused;

    say_ready();
    say_count(touch_each(HOLE_START, HOLE_END, PAGE), " pages of the hole");
    say_count(touch_each(ram_end, HOLE_START, stride) + touch_each(HOLE_END, 8 * GIB, stride),
              " pages around it");
    __get_cpuid(0x80000008, &widths, &unused, &unused, &unused);
    for (unsigned bit = 33; bit < (uint8_t)widths; bit++)
        touch_far((uint64_t)1 << bit);
    read_root();
}

/* Starts each processor of the MP table, in real mode. It marks the place of its own number. */
static void processors(void)
{
    const uint64_t apic = 0xfee00000, start = 0x8000, marks = 0x9000, first_entry = 0xf0000 + 60;
    const unsigned enable = 0xf0, command = 0x300, target = 0x310, init = 0x4500, startup = 0x4600;
    /* mov eax, 0xb; xor ecx, ecx; cpuid; mov bx, dx; mov byte [bx + 0x9000], 1; hlt */
    static const uint8_t code[] = {0x66, 0xb8, 0x0b, 0,    0,    0,    0x66, 0x31, 0xc9, 0x0f,
                                   0xa2, 0x89, 0xd3, 0xc6, 0x87, 0x00, 0x90, 0x01, 0xf4};
    uint64_t count = 1;

    for (size_t i = 0; i < sizeof code; i++)
        address_write(start + i, 1, code[i]);
    address_write(apic + enable, 4, 0x1ff);
    for (; address_read(first_entry + 20 * count, 1) == 0; count++) {
        uint64_t id = address_read(first_entry + 20 * count + 1, 1);

        need(!address_read(marks + id, 1), "two processors have the number", id);
        address_write(apic + target, 4, id << 24);
        address_write(apic + command, 4, init);
        address_write(apic + command, 4, startup | start / PAGE);
        while (!address_read(marks + id, 1))
            continue;
    }
    say_count(count, " processors");
}

#define TRIAL(name) {#name, name}

static const struct trial {
    const char *name;
    void (*run)(void);
} trials[] = {
    // clang-format off
    TRIAL(chain_loop),
    TRIAL(next_outside),
    TRIAL(head_outside),
    TRIAL(index_ahead),
    TRIAL(indirect),
    TRIAL(read_after_write),
    TRIAL(buffer_empty),
    TRIAL(buffer_huge),
    TRIAL(buffer_wraps),
    TRIAL(buffer_in_device),
    TRIAL(buffer_past_ram),
    TRIAL(buffer_into_hole),
    TRIAL(size_odd),
    TRIAL(size_zero),
    TRIAL(size_huge),
    TRIAL(ring_unaligned),
    TRIAL(ring_outside),
    TRIAL(queue_changed),
    TRIAL(queue_missing),
    TRIAL(register_narrow),
    TRIAL(register_wide),
    TRIAL(register_fixed),
    TRIAL(header_short),
    TRIAL(discard_huge),
    TRIAL(message_short),
    TRIAL(message_port),
    TRIAL(message_kind),
    TRIAL(refusals),
    TRIAL(flood),
    TRIAL(every_port),
    TRIAL(addresses),
    TRIAL(processors),
    // clang-format on
};

static bool is_same(const char *one, const char *other)
{
    while (*one && *one == *other)
        one++, other++;
    return *one == *other;
}

void probe(const struct start_info *info, const char *name)
{
    for (uint32_t i = 0; i < info->range_count; i++)
        if (info->ranges[i].kind == 1 && info->ranges[i].address >= ram_end)
            ram_end = info->ranges[i].address + info->ranges[i].size;
    read_root();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        if (is_same(trials[i].name, name)) {
            say("probe: begins\n");
            trials[i].run();
            say("\nprobe: survived\n");
        }
}
