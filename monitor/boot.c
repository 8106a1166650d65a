/* The PVH boot protocol, as in Xen's docs/misc/pvh.pandoc and its hvm/start_info.h. */
#include "monitor/boot.h"

#include <asm/processor-flags.h>
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cursor.h"

#define NOTE_PVH_ENTRY 18
#define START_MAGIC 0x336ec578
#define START_ADDRESS 0x6000
#define RANGE_IS_RAM 1

/* A PC has its firmware between these, and so does the MP table here. */
#define BASE_MEMORY_END 0x9fc00
#define UPPER_MEMORY_END 0x100000

struct pvh_start {
    struct {
        uint32_t magic, version, flags, module_count;
        uint64_t modules, arguments, acpi, ranges;
        uint32_t range_count, reserved;
    } info;
    struct {
        uint64_t address, size;
        uint32_t type, reserved;
    } ranges[3];
    char arguments[2048]; /* as many as Linux takes */
};

/* SIZE bytes from OFFSET on; or none, with `overrun` set. */
static struct cursor part_of(struct bytes file, uint64_t offset, uint64_t size)
{
    struct cursor whole = cursor_over(file);

    cursor_take(&whole, offset);
    struct bytes part = cursor_take(&whole, size);
    return (struct cursor){part, whole.overrun};
}

static bool copy_part(struct bytes file, uint64_t offset, void *copy, size_t size)
{
    struct cursor part = part_of(file, offset, size);

    if (!part.overrun)
        memcpy(copy, part.rest.data, size);
    return !part.overrun;
}

static void find_entry(struct cursor notes, struct kvm_regs *registers)
{
    while (notes.rest.size > 0 && !notes.overrun) {
        uint64_t name_size = cursor_little_endian(&notes, 4);
        uint64_t value_size = cursor_little_endian(&notes, 4);
        uint64_t type = cursor_little_endian(&notes, 4);
        struct bytes name = cursor_take(&notes, (name_size + 3) / 4 * 4);
        struct cursor value = cursor_over(cursor_take(&notes, (value_size + 3) / 4 * 4));

        if (type == NOTE_PVH_ENTRY && name.size == sizeof "Xen" &&
            memcmp(name.data, "Xen", name.size) == 0)
            registers->rip = cursor_little_endian(&value, 4);
    }
}

/* RAM starts as zeros, which is what a segment has after its content. */
static bool load_segment(struct memory *memory, const Elf64_Phdr *segment, struct bytes content,
                         struct error *err)
{
    void *unused = NULL;

    if (segment->p_paddr < UPPER_MEMORY_END)
        return error_set(err, ERROR_INVALID, "it lies in the first MiB");
    return memory_reach(memory, segment->p_paddr, segment->p_memsz, MEMORY_READ, &unused, err) &&
           memory_write(memory, segment->p_paddr, content.data, content.size, err);
}

static bool load_kernel(struct memory *memory, struct bytes kernel, struct kvm_regs *registers,
                        struct error *err)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (!copy_part(kernel, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_X86_64 || header.e_phentsize != sizeof segment)
        return error_set(err, ERROR_INVALID, "it is no ELF file for x86-64");
    for (unsigned i = 0; i < header.e_phnum; i++) {
        if (!copy_part(kernel, header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return error_set(err, ERROR_INVALID, "it was cut short");

        struct cursor content = part_of(kernel, segment.p_offset, segment.p_filesz);
        if (content.overrun)
            return error_set(err, ERROR_INVALID, "it was cut short");
        if (segment.p_type == PT_NOTE)
            find_entry(content, registers);
        if (segment.p_type == PT_LOAD && !load_segment(memory, &segment, content.rest, err))
            return false;
    }
    return registers->rip != 0 || error_set(err, ERROR_INVALID, "it has no PVH entry");
}

static bool describe_machine(struct bus *bus, const char *arguments, struct error *err)
{
    uint64_t low = SMALLER(bus->memory.size, MEMORY_HOLE_START);
    struct pvh_start start = {
        .info = {START_MAGIC, .version = 1,
                 .arguments = START_ADDRESS + offsetof(struct pvh_start, arguments),
                 .ranges = START_ADDRESS + offsetof(struct pvh_start, ranges),
                 .range_count = low < bus->memory.size ? 3 : 2},
        .ranges = {{0, BASE_MEMORY_END, RANGE_IS_RAM, 0},
                   {UPPER_MEMORY_END, low - UPPER_MEMORY_END, RANGE_IS_RAM, 0},
                   {MEMORY_HOLE_END, bus->memory.size - low, RANGE_IS_RAM, 0}},
    };
    const size_t room = sizeof start.arguments;
    size_t used = (size_t)snprintf(start.arguments, room, "%s", arguments);

    for (unsigned i = 0; i < bus_virtio_count(bus) && used < room; i++)
        used += (size_t)snprintf(
            start.arguments + used, room - used, " virtio_mmio.device=%" PRIu64 "@%#" PRIx64 ":%u",
            BUS_VIRTIO_BYTES, BUS_VIRTIO_ADDRESS + i * BUS_VIRTIO_BYTES, BUS_VIRTIO_IRQ + i);
    if (used >= room)
        return error_set(err, ERROR_INVALID, "its arguments are too long");
    return memory_write(&bus->memory, START_ADDRESS, &start, sizeof start, err);
}

bool boot_load(struct bus *bus, struct bytes kernel, const char *arguments,
               struct kvm_regs *registers, struct error *err)
{
    *registers = (struct kvm_regs){.rbx = START_ADDRESS, .rflags = X86_EFLAGS_FIXED};
    return (load_kernel(&bus->memory, kernel, registers, err) &&
            describe_machine(bus, arguments, err)) ||
           error_wrap(err, "can't load the kernel");
}

/* Intel refuses to enter a guest whose segments are not marked as accessed, or its task as busy. */
void boot_set_mode(struct kvm_sregs *special)
{
    const struct kvm_segment data = {
        .limit = UINT32_MAX, .selector = 0x10, .type = 0x3, .present = 1, .db = 1, .s = 1, .g = 1};

    special->cs = special->ds = special->es = special->fs = special->gs = special->ss = data;
    special->cs.selector = 0x08;
    special->cs.type = 0xb;
    special->tr = (struct kvm_segment){.limit = 0x67, .selector = 0x18, .type = 0xb, .present = 1};
    special->cr0 = X86_CR0_PE | X86_CR0_ET;
    special->cr4 = 0;
}
