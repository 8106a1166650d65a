/*
 * The rules that shape an image's bytes and differ between lock formats. A released format's row
 * never changes: a new rule is a new field, set only in the row of a new LOCK_FORMAT.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lock;

struct lock_rules {
    /* Part of each toolchain's name in the cache. Formats that unpack them alike share kernels. */
    uint64_t toolchain_edition;

    /*
     * The inventory lists what was installed: no wheel whose marker is false, and each package
     * that an npm dependency bundles. Otherwise it lists what the lock pins.
     */
    bool inventories_what_is_installed;

    /* The project's own `bundleDependencies` are pinned and installed like its other ones. */
    bool installs_own_bundled_dependencies;
};

/* LOCK's format must be one that lock_parse() accepts. */
const struct lock_rules *lock_rules(const struct lock *lock);
