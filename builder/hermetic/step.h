/*
 * A hermetic step: a shell script, run in a locked toolchain, cached by the digest of its inputs.
 *
 * The script sees the toolchain, its inputs, an empty /out that is kept, and an empty /build (its
 * working folder) and /tmp that are not. It has no network and no host file. Its user, host name,
 * umask, locale, time zone, SOURCE_DATE_EPOCH and file times are fixed; JOBS says how many
 * processors it may use. What it prints goes to a log, where a line "progress DONE TOTAL" moves the
 * progress display. It runs in bubblewrap, or in a microVM, and all that holds in both.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

struct build;
struct tree;

/* A read-only file, /in/NAME. NAME may hold slashes. */
struct step_input {
    const char *name;
    struct bytes content; /* either this, */
    const struct digest
        *stored; /* or a file that the store has, which is checked if the step runs */
};

/* Writes the step's stdin to FD. It is called only if the step runs, and on another thread. */
struct step_feed {
    bool (*write)(void *context, int fd, struct error *err);
    void *context;
    struct digest digest; /* of anything that determines the bytes */
};

struct step {
    const char *name;      /* "kernel": a word that names it in the cache */
    const char *title;     /* "compiling the kernel", for progress and errors */
    const char *toolchain; /* one of the lock's package sets, which must hold dash */

    const char *script;  /* either a kit file, "steps/kernel.sh", */
    const char *command; /* or a script's text; both run under `sh -e` */

    struct strings kit_files;   /* shown under /kit: names, or folders that end with '/' */
    struct strings environment; /* NAME=VALUE, beside the fixed ones */
    struct LIST_OF(struct step_input) inputs;
    struct step_feed feed; /* stdin is empty without one */

    /* If set, the step gets a writable root of its own, with this tree laid over the toolchain. */
    const struct tree *files;

    /* With `files`: a base image to lay beneath the toolchain, which may then be NULL. */
    const struct tree *base;

    /* It runs code that the spec chose, and so goes where the build's `steps` say. */
    bool is_foreign;

    /*
     * Runs afresh, at another time and with another job count, to show that the result depends on
     * neither. The result is kept apart from the usual one.
     */
    bool is_varied;

    /* The most that it writes to /build, if that is known: a host with room keeps it in memory. */
    uint64_t work_size;
};

/* Covers all that the step can see. Of BUILD it reads only the kit, the lock and the store. */
MUST_USE bool step_key(const struct build *build, const struct step *step, struct digest *key_out,
                       struct error *err);

/*
 * *FOLDER_OUT is what the script left in /out, and a checksum; never write to it. An error holds
 * the end of the step's log, and says where the rest is.
 */
MUST_USE bool step_run(struct build *build, const struct step *step, const char **folder_out,
                       struct error *err);

struct step_file {
    const char *name; /* in /out */

    /* Whether the open file at PATH is what it should be. It may be called on another thread. */
    bool (*check)(const void *context, const char *path, int fd, struct error *err);
    const void *context;

    /* step_run_for_file() sets these. */
    const char *path;
    struct digest digest;
};

/*
 * The same for a step that leaves one large file. One that fails its check is an error, and is not
 * cached.
 */
MUST_USE bool step_run_for_file(struct build *build, const struct step *step,
                                struct step_file *file, struct error *err);

/*
 * The same, with /out as a tree. The cache keeps that as one file, so the many that the script
 * wrote need never reach the disk.
 */
MUST_USE bool step_run_for_tree(struct build *build, const struct step *step,
                                struct tree **tree_out, struct error *err);

/*
 * If the build `checks_steps`, runs such a step again, varied, and fails with a line for each file
 * that is not as in FIRST.
 */
MUST_USE bool step_check(struct build *build, const struct step *step, const struct tree *first,
                         struct error *err);
