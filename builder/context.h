/* What every stage of one build works from. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "builder/hermetic/sweeper.h"
#include "builder/image/purl.h"
#include "builder/kernel/kernel.h"
#include "builder/kit/kit.h"
#include "builder/machine/settings.h"
#include "builder/store/store.h"
#include "spec/lock.h"
#include "spec/spec.h"

/* Folders in the cache home. A rebuild has its own, so it takes nothing that a build left. */
#define CACHE_OF_BUILDS "build"
#define CACHE_OF_REBUILDS "rebuild"

struct tree;

struct build {
    struct arena *arena;
    const struct spec *spec; /* in a rebuild without a checkout, its folder is NULL */
    const struct lock *lock;
    const struct kit *kit; /* the one that the lock pins */
    const struct store *store;

    bool is_rebuild; /* of an image that exists: nothing is refused for being unwise */
    bool
        has_foreign_kit; /* one that this hutch does not ship, so every step is a stranger's code */

    bool checks_steps; /* `build --check` */

    const struct donor *donor;    /* whose kernel is taken; or NULL */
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
