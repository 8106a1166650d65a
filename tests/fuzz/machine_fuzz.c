/*
 * hutch-monitor survives any saved machine, and any kernel. A sound state is large and mostly KVM's
 * to judge, so the input is a list of changes to one. It is also tried as a kernel, as it is.
 */
#include "base/cursor.h"
#include "monitor/boot.h"
#include "monitor/state.h"
#include "tests/support/driver.h"
#include "tests/support/fuzz.h"

#define KERNEL_RAM ((uint64_t)2 << 20)

struct parts {
    struct state_head head;
    struct state_cpu cpu;
    struct state_run runs[DRIVER_RAM / PAGE_BYTES];
};

static struct bus bus;
static struct error err;

static int64_t move(void *context, unsigned port, enum port_way way, struct span bytes)
{
    (void)context, (void)port, (void)way;
    return (int64_t)bytes.size;
}

static void make_bus(void)
{
    static _Alignas(16) uint8_t ram[DRIVER_RAM];
    static uint64_t written;

    driver_make_bus(&bus, ram, &written, move);
}

static void make_sound(struct parts *parts)
{
    const uint64_t pages = 0x8000000000001f05;

    make_bus();
    for (unsigned device = 0; device < DRIVER_DEVICES; device++)
        fuzz_require(driver_start(&bus, device, &err));
    state_describe(&bus, 1, &parts->head);
    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++)
        parts->head.irqchips[i].chip_id = i;
    for (struct state_run run = {0}; state_next_run(&pages, DRIVER_RAM, &run);)
        parts->runs[parts->head.run_count++] = run;
}

/* All that the monitor goes on to use lies within the file and the RAM, and the devices work. */
static void use(const struct state *state, uint64_t file_size)
{
    static struct block_request request;
    uint64_t offset = state->pages_offset;

    fuzz_require(state->cpus[0].msrs.count <= STATE_MSRS_MAX);
    for (uint32_t i = 0; i < state->head->run_count; i++) {
        fuzz_require((uint64_t)state->runs[i].first + state->runs[i].count <=
                     DRIVER_RAM / PAGE_BYTES);
        offset += state->runs[i].count * PAGE_BYTES;
    }
    fuzz_require(offset == file_size);
    (void)!ports_serve(&bus.ports, &bus.memory, (struct virtio_event){.queues = UINT32_MAX}, &err);
    for (unsigned i = 0; i < bus.disk_count; i++)
        (void)!block_take(&bus.disks[i], &bus.memory, &request, &err);
}

static void try_state(struct bytes input)
{
    static const size_t places[] = {0,
                                    offsetof(struct parts, head.irqchips),
                                    offsetof(struct parts, head.devices),
                                    offsetof(struct parts, head.devices.virtio[1]),
                                    offsetof(struct parts, cpu.msrs),
                                    offsetof(struct parts, runs)};
    static struct parts sound;
    struct cursor changes = cursor_over(input);
    struct state state;

    if (!sound.head.ram)
        make_sound(&sound);

    /* Twelve pages is the sound size. */
    size_t size = (cursor_little_endian(&changes, 1) % 32 ^ 12) * PAGE_BYTES;
    size_t cut = cursor_little_endian(&changes, 1);
    size -= SMALLER(size, cut);
    uint8_t *file = calloc(size + !size, 1);
    fuzz_require(file);
    memcpy(file, &sound, SMALLER(size, sizeof sound));
    while (changes.rest.size > 0) {
        size_t at = places[cursor_little_endian(&changes, 1) % COUNT_OF(places)];
        at += cursor_little_endian(&changes, 1);

        uint8_t value = (uint8_t)cursor_little_endian(&changes, 1);
        if (at < size)
            file[at] = value;
    }
    make_bus();
    if (state_read((struct bytes){(const char *)file, size}, &bus, 1, &state, &err))
        use(&state, size);
    free(file);
}

static void try_kernel(struct bytes input)
{
    static uint8_t ram[KERNEL_RAM];
    static uint64_t written[KERNEL_RAM / PAGE_BYTES / 64];
    struct kvm_regs registers;

    bus.memory = (struct memory){ram, sizeof ram, written};
    if (boot_load(&bus, input, "quiet", &registers, &err))
        fuzz_require(registers.rip != 0 && mp_table_write(&bus.memory, 1 + input.size % 64, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes input = {(const char *)data, size};

    try_state(input);
    try_kernel(input);
    return 0;
}
