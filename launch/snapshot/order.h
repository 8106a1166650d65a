/* What a launcher says about its run when it has a snapshot saved or loaded. */
#pragma once

#include "base/json.h"
#include "launch/monitor/machine.h"

struct order {
    struct bytes text; /* as launch/run/snapshots.c wrote it, but with the secret blanked */
    const cJSON *json;
    struct digest image;
    struct digest secret; /* which only the launcher's memory holds */
    uint64_t guest_memory;
    const char *memory, *state; /* these reach the launcher's descriptors, if it has them */

    struct order_disk {
        const char *path; /* reaches the launcher's own descriptor */
        uint64_t size;
        const char *volume; /* its name, or NULL for the inputs */
    } disks[MACHINE_DISKS_MAX];
    size_t disk_count;

    /* Of all that a guest can tell about its machine. Only an equal machine can take its place. */
    struct digest shape;
};

/* PATH is a chore's first argument. */
MUST_USE bool order_read(struct arena *arena, const char *path, struct order *order_out,
                         struct error *err);

/* One digest of this host's files: all of them, or only QEMU's own and its firmware. */
struct digest order_hash_host(const struct order *order, bool is_all);

/* For an item of "bindings". STATE is "active", "waiting" or "dropped". */
bool order_binding_is(const cJSON *binding, const char *state);

/* An input, a variable or a volume: the guest has it from its start, or never. */
bool order_binding_is_fixed(const cJSON *binding);
