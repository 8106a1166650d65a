/* hutch-monitor's devices, as an honest driver and its host see them. */
#include "monitor/devices/throttle.h"
#include "tests/support/driver.h"
#include "tests/support/unit.h"

#define SECOND ((uint64_t)1000000000)

enum { CONTROL_IN = 2, WIRE_IN = 4, WIRE_OUT };

static _Alignas(16) uint8_t ram[DRIVER_RAM];
static uint64_t written;
static struct bus bus;
static struct error err;
static struct block_request request;

/* The host's end of the wire. It moves at most `room` bytes, and then has to wait. */
static struct {
    uint8_t bytes[1 << 16];
    size_t done, room;
    bool is_closed;
} host;

static int64_t move(void *context, unsigned port, enum port_way way, struct span bytes)
{
    size_t count = SMALLER(host.room, bytes.size);

    (void)context;
    if (port != 0 || count == 0)
        return host.is_closed ? PORT_CLOSED : PORT_MUST_WAIT;
    assert_true(way == PORT_TO_HOST ? span_read(&bytes, host.bytes + host.done, count)
                                    : span_write(&bytes, host.bytes + host.done, count));
    host.done += count;
    host.room -= count;
    return (int64_t)count;
}

static int start(void **state)
{
    (void)state;
    memset(&host, 0, sizeof host);
    driver_make_bus(&bus, ram, &written, move);
    for (unsigned device = 0; device < DRIVER_DEVICES; device++)
        assert_succeeds(driver_start(&bus, device, &err), &err);
    return 0;
}

static void offer(unsigned queue, uint64_t address, uint32_t size)
{
    const struct vring_desc buffer = {address, size, queue % 2 ? 0 : VRING_DESC_F_WRITE, 0};

    assert_succeeds(driver_offer(&bus, DRIVER_PORTS, queue, &buffer, 1, &err), &err);
}

static void tell(uint32_t port, uint16_t event, uint16_t value)
{
    assert_succeeds(driver_tell(&bus, (struct virtio_console_control){port, event, value}, &err),
                    &err);
}

static void wake(enum port_way way, size_t room)
{
    host.room = room;
    assert_succeeds(ports_serve(&bus.ports, &bus.memory, ports_event(0, way), &err), &err);
}

static unsigned used(unsigned queue)
{
    return driver_rings(&bus, DRIVER_PORTS, queue)->used_index;
}

static void expect_message(uint32_t port, uint16_t event, uint16_t value)
{
    const struct virtio_console_control wanted = {port, event, value};
    unsigned before = used(CONTROL_IN);

    offer(CONTROL_IN, DRIVER_STATUS, sizeof wanted);
    assert_int_equal(used(CONTROL_IN), before + 1);
    assert_memory_equal(ram + DRIVER_STATUS, &wanted, sizeof wanted);
}

TEST(memory_goes_on_above_the_hole)
{
    const uint64_t gib = (uint64_t)1 << 30;
    static uint64_t pages[4 * 4096];
    struct memory memory = {ram, 4 * gib, pages};
    void *reached = NULL;

    assert_true(memory_reach(&memory, 3 * gib - 1, 1, MEMORY_READ, &reached, &err));
    assert_false(memory_reach(&memory, 3 * gib - 1, 2, MEMORY_READ, &reached, &err));
    assert_false(memory_reach(&memory, 4 * gib - 1, 1, MEMORY_READ, &reached, &err));
    assert_false(memory_reach(&memory, 5 * gib - 1, 2, MEMORY_READ, &reached, &err));
    assert_false(memory_reach(&memory, 4 * gib, UINT64_MAX, MEMORY_READ, &reached, &err));
    assert_true(memory_reach(&memory, 4 * gib + 4095, 2, MEMORY_WRITE, &reached, &err));
    assert_int_equal((uintptr_t)reached - (uintptr_t)ram, 3 * gib + 4095);
    assert_int_equal(pages[3 * 4096], 3);
    assert_int_equal(pages[3 * 4096 - 1], 0);
}

TEST(a_port_is_announced_and_gets_bytes_only_once_it_is_open)
{
    tell(0, VIRTIO_CONSOLE_DEVICE_READY, 1);
    expect_message(1, VIRTIO_CONSOLE_PORT_ADD, 1);
    expect_message(2, VIRTIO_CONSOLE_PORT_ADD, 1);
    tell(1, VIRTIO_CONSOLE_PORT_READY, 1);
    expect_message(1, VIRTIO_CONSOLE_PORT_OPEN, 1);

    memcpy(host.bytes, "early", 5);
    host.room = 5;
    offer(WIRE_IN, DRIVER_DATA, 100);
    assert_int_equal(used(WIRE_IN), 0);
    tell(1, VIRTIO_CONSOLE_PORT_OPEN, 1);
    assert_int_equal(driver_rings(&bus, DRIVER_PORTS, WIRE_IN)->used[0].len, 5);
    assert_memory_equal(ram + DRIVER_DATA, "early", 5);
    assert_true(written >> DRIVER_DATA / PAGE_BYTES & 1);

    host.is_closed = true;
    offer(WIRE_IN, DRIVER_DATA, 100);
    expect_message(1, VIRTIO_CONSOLE_PORT_OPEN, 0);
    assert_int_equal(used(WIRE_IN), 1);
}

TEST(a_slow_host_gets_each_byte_once)
{
    uint64_t seed = 23;
    uint32_t offered = 0;

    for (size_t i = 0; i < sizeof host.bytes; i++)
        ram[DRIVER_DATA + i] = (uint8_t)unit_random(&seed, 256);
    for (unsigned chains = 0; offered < sizeof host.bytes - 100;) {
        uint32_t size = 1 + (uint32_t)unit_random(&seed, 100);

        if (chains - used(WIRE_OUT) < DRIVER_QUEUE_SIZE) {
            offer(WIRE_OUT, DRIVER_DATA + offered, size);
            offered += size;
            chains++;
        }
        wake(PORT_TO_HOST, unit_random(&seed, 90));
    }
    wake(PORT_TO_HOST, sizeof host.bytes);
    assert_int_equal(host.done, offered);
    assert_memory_equal(host.bytes, ram + DRIVER_DATA, offered);
}

TEST(a_guest_is_interrupted_unless_it_declines)
{
    offer(WIRE_OUT, DRIVER_DATA, 1);
    wake(PORT_TO_HOST, 1);
    assert_int_equal(bus_take_interrupts(&bus), 1 << BUS_VIRTIO_IRQ);
    driver_rings(&bus, DRIVER_PORTS, WIRE_OUT)->flags = VRING_AVAIL_F_NO_INTERRUPT;
    offer(WIRE_OUT, DRIVER_DATA, 1);
    wake(PORT_TO_HOST, 1);
    assert_int_equal(used(WIRE_OUT), 2);
    assert_int_equal(bus_take_interrupts(&bus), 0);
}

TEST(only_a_write_that_has_waited_brings_an_interrupt)
{
    host.room = 1;
    offer(WIRE_OUT, DRIVER_DATA, 1);
    assert_int_equal(used(WIRE_OUT), 1);
    assert_int_equal(bus_take_interrupts(&bus), 0);

    offer(WIRE_OUT, DRIVER_DATA, 1);
    host.room = 2;
    offer(WIRE_OUT, DRIVER_DATA, 1);
    assert_int_equal(used(WIRE_OUT), 3);
    assert_int_equal(bus_take_interrupts(&bus), 1 << BUS_VIRTIO_IRQ);
}

TEST(a_port_asks_for_notifications_only_while_it_lacks_a_buffer)
{
    const struct driver_rings *rings = driver_rings(&bus, DRIVER_PORTS, WIRE_IN);

    tell(1, VIRTIO_CONSOLE_PORT_OPEN, 1);
    offer(WIRE_IN, DRIVER_DATA, 10);
    assert_int_equal(rings->used_flags, VRING_USED_F_NO_NOTIFY);
    offer(WIRE_IN, DRIVER_DATA, 10);
    wake(PORT_TO_GUEST, 25);
    assert_int_equal(used(WIRE_IN), 2);
    offer(WIRE_IN, DRIVER_DATA, 10);
    assert_int_equal(used(WIRE_IN), 3);
    assert_int_equal(host.done, 25);
}

static enum block_verb ask(unsigned device, uint32_t type, uint64_t sector, uint32_t size)
{
    assert_succeeds(driver_request(&bus, device, type, sector, size, &err) &&
                        block_take(&bus.disks[device - 1], &bus.memory, &request, &err),
                    &err);
    return request.verb;
}

TEST(a_request_stays_within_its_disk)
{
    const uint64_t last = DRIVER_DISK_BYTES / 512 - 1;

    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_OUT, last, 512), BLOCK_WRITE);
    assert_int_equal(request.offset, DRIVER_DISK_BYTES - 512);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_OUT, last, 1024), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_OUT, 0, 513), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_IN, UINT64_MAX, 512), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_IN, (uint64_t)1 << 55, 512), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_GET_ID, 0, 20), BLOCK_UNKNOWN);
}

TEST(nothing_changes_a_read_only_disk)
{
    const struct virtio_blk_discard_write_zeroes range = {8, 16, 0};

    memcpy(ram + DRIVER_DATA, &range, sizeof range);
    assert_int_equal(ask(DRIVER_VOLUME, VIRTIO_BLK_T_DISCARD, 0, sizeof range), BLOCK_DISCARD);
    assert_true(request.offset == 4096 && request.size == 8192);
    assert_int_equal(ask(DRIVER_ROOT, VIRTIO_BLK_T_DISCARD, 0, sizeof range), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_ROOT, VIRTIO_BLK_T_WRITE_ZEROES, 0, sizeof range), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_ROOT, VIRTIO_BLK_T_OUT, 0, 512), BLOCK_REFUSE);
    assert_int_equal(ask(DRIVER_ROOT, VIRTIO_BLK_T_IN, 0, 512), BLOCK_READ);
}

TEST(a_reset_disowns_a_request_that_is_under_way)
{
    const struct driver_rings *rings = driver_rings(&bus, DRIVER_VOLUME, 0);

    ask(DRIVER_VOLUME, VIRTIO_BLK_T_IN, 0, 512);
    assert_succeeds(block_finish(&bus.disks[1], &bus.memory, &request, BLOCK_FAILED, &err), &err);
    assert_true(rings->used_index == 1 && ram[DRIVER_STATUS] == VIRTIO_BLK_S_IOERR);

    ask(DRIVER_VOLUME, VIRTIO_BLK_T_IN, 0, 512);
    assert_succeeds(driver_start(&bus, DRIVER_VOLUME, &err) &&
                        block_finish(&bus.disks[1], &bus.memory, &request, BLOCK_DONE, &err),
                    &err);
    assert_true(rings->used_index == 0 && ram[DRIVER_STATUS] == VIRTIO_BLK_S_IOERR);
}

/* How many requests of that size start within ten seconds, after an hour of rest. */
static unsigned passed(uint64_t size)
{
    struct throttle throttle = {.bytes_per_second = 1 << 20, .operations_per_second = 100};
    unsigned count = 0;

    for (uint64_t now = 3600 * SECOND; now < 3610 * SECOND; count++) {
        throttle_charge(&throttle, size, now);
        now = LARGER(now, throttle_opens_at(&throttle));
    }
    return count;
}

TEST(the_throttle_holds_both_rates_with_a_tenth_of_a_second_to_spare)
{
    assert_int_equal(passed(512), 1010);
    assert_int_equal(passed(65536), 162);
    assert_int_equal(passed(CHAIN_BYTES_MAX), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_goes_on_above_the_hole),
        cmocka_unit_test_setup(a_port_is_announced_and_gets_bytes_only_once_it_is_open, start),
        cmocka_unit_test_setup(a_slow_host_gets_each_byte_once, start),
        cmocka_unit_test_setup(a_guest_is_interrupted_unless_it_declines, start),
        cmocka_unit_test_setup(only_a_write_that_has_waited_brings_an_interrupt, start),
        cmocka_unit_test_setup(a_port_asks_for_notifications_only_while_it_lacks_a_buffer, start),
        cmocka_unit_test_setup(a_request_stays_within_its_disk, start),
        cmocka_unit_test_setup(nothing_changes_a_read_only_disk, start),
        cmocka_unit_test_setup(a_reset_disowns_a_request_that_is_under_way, start),
        cmocka_unit_test(the_throttle_holds_both_rates_with_a_tenth_of_a_second_to_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
