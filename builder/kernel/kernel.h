/* The guest's kernel, and hutch's own programs in the guest, each compiled in a cached step. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"

/* The lock's set of packages that the kernel is made from. */
#define KERNEL_SET "kernel"

/* An init whose application runs as root. No image of a spec has it. */
#define GUEST_INIT_FOR_ROOT "init-for-root"

struct build;
struct node;

struct kernel {
    const char *path;    /* an uncompressed ELF file with a PVH entry point */
    const char *release; /* "6.12.57" */

    /* For the inventory. */
    struct strings features; /* the profile's and the spec's, sorted */
    struct strings patches;  /* the kit's patches that were applied */
    struct strings options;  /* every "CONFIG_NAME=value" that is set, sorted */
    uint64_t options_on;     /* how many of them are "=y" */
    uint64_t source_files;   /* the source files and headers that the compiler read for it */
    uint64_t source_lines;
};

/* Covers all of the kernel's inputs. Of BUILD it reads only the spec, the lock and the kit. */
MUST_USE bool kernel_key(const struct build *build, struct digest *key_out, struct error *err);

/* The kernel that the spec asks for: the donor's if the build has one, else from a cached step. */
MUST_USE bool kernel_build(struct build *build, struct kernel *kernel_out, struct error *err);

/*
 * Compiles the guest program NAME, static against musl from the lock's "init" set, and gives it
 * as a file for a tree. "init" is made from the C files in guest/. Any other is made from those in
 * guest/NAME/.
 */
MUST_USE bool guest_program_build(struct build *build, const char *name, struct node *program_out,
                                  struct error *err);
