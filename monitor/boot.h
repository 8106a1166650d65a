/* What a guest finds in its memory and its registers at its first instruction. Pure. */
#pragma once

#include <linux/kvm.h>

#include "base/buffer.h"
#include "monitor/devices/bus.h"

/* boot.c. Loads KERNEL, an ELF file with a PVH entry, and describes the machine to it. */
MUST_USE bool boot_load(struct bus *bus, struct bytes kernel, const char *arguments,
                        struct kvm_regs *registers_out, struct error *err);

/* Changes the state after a reset into the one that PVH prescribes: flat 32-bit protected mode. */
void boot_set_mode(struct kvm_sregs *special);

/* mp_table.c. That is where a kernel without ACPI finds its processors and interrupt lines. */
MUST_USE bool mp_table_write(struct memory *memory, unsigned cpus, struct error *err);
