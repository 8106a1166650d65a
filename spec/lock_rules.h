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

    /*
     * The project's own `bundleDependencies` are pinned and installed like its other ones, and an
     * optional package is left out also where one word, not a list, says that it is for elsewhere.
     */
    bool reads_package_lock_as_npm_does;

    /*
     * A local folder goes without what the project ignores, the node_modules that `npm` replaces,
     * and folders that are then empty. Otherwise a build that would take an ignored file stops.
     */
    bool leaves_out_what_is_ignored;

    /*
     * The inventory's format. From 2 on it has a serial number, the names of source packages and a
     * base's packages, and keeps the toolchain apart from what is shipped.
     */
    uint64_t inventory_format;

    /* The root's one date follows from its content. Otherwise it is 1980. */
    bool dates_by_content;

    /* What a base has in the writable folders stays, for init to copy. Otherwise it is dropped. */
    bool fills_writable_folders;

    /* The kit holds the generated files. Otherwise they are in builder/kit/released/root-1/. */
    bool has_root_files_in_kit;

    /*
     * The root has /etc/os-release, packages' folders in /run, ldconfig for Python, and what `env`
     * names. An index takes the place of an empty file, and no stray link of a script's stays.
     */
    bool completes_the_installation;

    /* What shows that a root is not as its spec means it stops a build, and is no mere warning. */
    bool refuses_doubtful_roots;
};

/* LOCK's format must be one that lock_parse() accepts. */
const struct lock_rules *lock_rules(const struct lock *lock);
