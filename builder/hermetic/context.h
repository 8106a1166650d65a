/* What every stage of one build works from. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "builder/hermetic/runner.h"
#include "builder/hermetic/sweeper.h"
#include "builder/kit/kit.h"
#include "builder/store/store.h"
#include "spec/lock.h"
#include "spec/spec.h"

/* Folders in the cache home. A rebuild has its own, so it takes nothing that a build left. */
#define CACHE_OF_BUILDS "build"
#define CACHE_OF_REBUILDS "rebuild"

struct kernel;
struct library;
struct tree;

struct libraries LIST_OF(struct library);

/* The image whose kernel a build takes in place of compiling it. */
struct kernel_donor {
    struct digest image;
    const struct kernel *kernel; /* NULL if there is no donor */
};

struct build {
    struct arena *arena;
    const struct spec *spec; /* in a rebuild without a checkout, its folder is NULL */
    const struct lock *lock;
    const struct kit *kit; /* the one that the lock pins */
    const struct store *store;

    bool is_rebuild;      /* of an image that exists: nothing is refused for being unwise */
    bool has_foreign_kit; /* hutch does not ship it, so every step is a stranger's code */
    bool checks_steps;    /* `build --check` */

    struct kernel_donor donor;
    struct step_settings steps;   /* for the steps whose code the spec chose */
    struct step_machine *machine; /* NULL until the first of those has to run */

    const char *cache;    /* a folder that exists; each stage keeps its results in a subfolder */
    size_t steps_reused;  /* how many steps were answered from that folder */
    struct map steps_run; /* the entries that this build has put there, by path */
    struct strings foreign_results; /* what it used there that the spec's own code has shaped */
    struct sweeper sweeper;         /* build_image() waits for it */

    struct libraries libraries; /* what pip and npm have installed, for the inventory */
    const struct tree *base;    /* the spec's base as it came, for the same; or NULL */
    struct map toolchains;      /* from a set's name to its folder, once that has been checked */
};
