/* The virtual machine as QEMU's arguments. No text from a spec, a flag or a guest is among them. */
#include <inttypes.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/monitor/qemu/qemu.h"

/* QEMU refuses a higher rate. */
#define THROTTLE_MAX 1000000000000000

/* Without its global state, a guest that was paused to be saved runs as soon as it is restored. */
static const char fixed_arguments[] =
    "-nodefaults -no-user-config -display none -no-reboot "
    "-machine microvm,acpi=off,pit=on,pic=on,rtc=on,dump-guest-core=off,mem-merge=off "
    "-sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny "
    "-global virtio-mmio.force-legacy=false -global migration.store-global-state=off";

struct qemu_line {
    struct arena *arena;
    struct strings words;
};

static void add_pair(struct qemu_line *line, const char *option, const char *value)
{
    *list_push(line->arena, &line->words) = option;
    *list_push(line->arena, &line->words) = value;
}

#define add(line, option, ...) add_pair((line), (option), arena_printf((line)->arena, __VA_ARGS__))

static void add_processor(struct qemu_line *line, const struct machine *machine)
{
    const struct qemu_processor *processor = qemu_processor(machine->emulate);
    struct strings hidden = strings_split(line->arena, processor->hidden, " ");

    add(line, "-smp", "%" PRIu64, machine_cpus(machine->limits));
    add(line, "-cpu", "%s,%s=off", processor->model, strings_join(line->arena, &hidden, "=off,"));
    if (machine->emulate) {
        add(line, "-accel", "tcg,tb-size=%" PRIu64, QEMU_TRANSLATION_MEMORY / MIB);
        add(line, "-append", MACHINE_KERNEL_ARGUMENTS " tsc=reliable tsc_early_khz=%" PRIu64,
            machine->host->counter_khz);
    } else {
        add(line, "-accel", "kvm");
        add(line, "-append", MACHINE_KERNEL_ARGUMENTS);
    }
}

/* NUMA nodes are QEMU's way to put RAM together from parts. Without ACPI no guest sees them. */
static void add_memory(struct qemu_line *line, const struct machine *machine)
{
    uint64_t size = (machine->limits->memory + machine->limits->scratch) / MIB * MIB;

    add(line, "-m", "%" PRIu64 "M", size / MIB);
    add(line, "-object",
        "memory-backend-file,id=low,size=%" PRIu64 ",mem-path=/proc/self/fd/%d,share=%s",
        MACHINE_LOW_MEMORY, MACHINE_FD_MEMORY, machine->start == MACHINE_IS_WARM ? "off" : "on");
    add(line, "-object", "memory-backend-ram,id=high,size=%" PRIu64, size - MACHINE_LOW_MEMORY);
    add(line, "-numa", "node,memdev=low");
    add(line, "-numa", "node,memdev=high");
}

static void add_port(struct qemu_line *line, const char *name, int fd, int number)
{
    add(line, "-chardev", "socket,id=%s,fd=%d", name, fd);
    add(line, "-device", "virtserialport,chardev=%s,nr=%d", name, number);
}

/*
 * The root lies in the host's memory, so only the other disks count against `io`. No other host
 * writes to a disk, so the host's cache of it stays good across a snapshot.
 */
static void add_disks(struct qemu_line *line, const struct machine *machine)
{
    add(line, "-blockdev",
        "driver=file,node-name=root,filename=/proc/self/fd/%d,read-only=on,locking=off,"
        "drop-cache=off",
        MACHINE_FD_ROOT);
    add(line, "-device", "virtio-blk-device,drive=root");
    for (size_t i = 0; i < machine->disks->count; i++) {
        add(line, "-add-fd", "fd=%zu,set=%zu", MACHINE_FD_DISKS + i, i);
        /* Not the throttle driver, to which freeing a gigabyte costs as much as writing one. */
        add(line, "-drive",
            "if=none,id=disk%zu,driver=file,filename=/dev/fdset/%zu,%s,locking=off,drop-cache=off,"
            "throttling.group=io,throttling.bps-total=%" PRIu64 ",throttling.iops-total=%" PRIu64,
            i, i,
            disk_is_writable(&machine->disks->items[i]) ? "auto-read-only=off,discard=unmap"
                                                        : "read-only=on",
            SMALLER(machine->limits->io, THROTTLE_MAX), machine_operations_limit(machine->limits));
        /* By default a full disk on the host would pause the guest for good. */
        add(line, "-device", "virtio-blk-device,drive=disk%zu,werror=report", i);
    }
}

const char *const *qemu_arguments(struct arena *arena, const struct machine *machine)
{
    struct qemu_line line = {.arena = arena};
    struct strings fixed = strings_split(arena, fixed_arguments, " ");
    const char *program = host_find(machine->host, "monitor")->path;

    *list_push(arena, &line.words) = program;
    LIST_EACH (word, &fixed)
        *list_push(arena, &line.words) = *word;
    add_pair(&line, "-L", path_parent(arena, qemu_file(arena, program, QEMU_PVH_ROM)));
    add_pair(&line, "-bios", qemu_file(arena, program, QEMU_FIRMWARE));
    add(&line, "-kernel", "/proc/self/fd/%d", MACHINE_FD_KERNEL);
    add_processor(&line, machine);
    add_memory(&line, machine);

    add(&line, "-chardev", "socket,id=console,fd=%d", MACHINE_FD_CONSOLE);
    add(&line, "-serial", "chardev:console");
    /* Init knows the ports by this device's coming first. Port 0 is kept for consoles. */
    add(&line, "-device", "virtio-serial-device,max_ports=%d", machine->has_network ? 3 : 2);
    add_port(&line, "wire", MACHINE_FD_WIRE, 1);
    if (machine->has_network)
        add_port(&line, "network", MACHINE_FD_NETWORK, 2);
    add_disks(&line, machine);
    add(&line, "-chardev", "socket,id=qmp,fd=%d", MACHINE_FD_CONTROL);
    add(&line, "-qmp", "chardev:qmp");
    if (machine->start != MACHINE_BOOTS)
        add(&line, "-incoming", "defer");

    *list_push(arena, &line.words) = NULL;
    return line.words.items;
}
