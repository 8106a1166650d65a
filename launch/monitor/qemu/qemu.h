/* The parts of `monitor_qemu`. */
#pragma once

#include "launch/monitor/monitor.h"

/* Beneath the prefix where QEMU is installed. */
#define QEMU_FIRMWARE "share/qemu/qboot.rom"
#define QEMU_PVH_ROM "share/qemu/pvh.bin"

/* Emulation's cache of translated code. */
#define QEMU_TRANSLATION_MEMORY (64 * MIB)

const char *qemu_file(struct arena *arena, const char *program, const char *name);

/* arguments.c */
const char *const *qemu_arguments(struct arena *arena, const struct machine *machine);

/* processor.c */
struct qemu_processor {
    const char *model;
    const char *hidden; /* the features that it goes without, between spaces */
};

const struct qemu_processor *qemu_processor(bool emulate);
MUST_USE bool qemu_list_features(struct arena *arena, struct monitor_control *control, bool emulate,
                                 struct strings *features_out, struct error *err);

/* migration.c */
MUST_USE bool qemu_pause(struct monitor_control *control, struct error *err);
MUST_USE bool qemu_resume(struct monitor_control *control, struct error *err);
MUST_USE bool qemu_save(struct monitor_control *control, enum state_extent extent,
                        state_mover *read, void *context, struct error *err);
MUST_USE bool qemu_restore(struct monitor_control *control, enum state_extent extent,
                           state_mover *write, void *context, struct error *err);
