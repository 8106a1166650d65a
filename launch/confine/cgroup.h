/* One run's cgroups, version 1 or 2, always beneath the launcher's own. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum controller { CONTROLLER_CPU, CONTROLLER_CPU_ACCOUNT, CONTROLLER_MEMORY, CONTROLLER_COUNT };

/* In version 2 all folders are the same one. */
struct cgroup {
    unsigned version;                      /* 0 if there is none */
    const char *folders[CONTROLLER_COUNT]; /* NULL for a controller that the host doesn't give */
    const struct error *lack;              /* why it doesn't, if that is known */
};

/* Where a process is, given the text of its /proc/PID/cgroup. Pure. */
struct cgroup cgroup_locate(struct arena *arena, const char *membership);

/*
 * The launcher's own cgroup, made ready for children as far as the host allows. In version 2 this
 * may move the launcher, first into a scope that systemd delegates and then into a leaf.
 */
struct cgroup cgroup_prepare_parent(struct arena *arena);

/* A link in this folder names each cgroup before it is made, so that a kill leaves none unknown. */
struct cgroup_owner {
    const char *folder;
    const char *name; /* the cgroups are called "hutch-NAME" */
};

#define CGROUP_LINK_PREFIX "cgroup-"

/* Makes the cgroup for one controller. CEILING is in thousandths of a CPU or in bytes; or 0. */
MUST_USE bool cgroup_make(struct arena *arena, const struct cgroup *parent,
                          const struct cgroup_owner *owner, enum controller controller,
                          uint64_t ceiling, struct cgroup *cgroup, struct error *err);

/* Removes the cgroup that such a link names. Its processes must have been ended. */
MUST_USE bool cgroup_remove(const char *link, struct error *err);

/* A new process enters version 2 by this folder, and version 1 by calling cgroup_join(). */
const char *cgroup_unified_folder(const struct cgroup *cgroup);
MUST_USE bool cgroup_join(const struct cgroup *cgroup, struct error *err);

enum counter {
    COUNTER_CPU_MS,
    COUNTER_THROTTLED_MS,
    COUNTER_THROTTLED_PERIODS,
    COUNTER_MEMORY_PEAK,
    COUNTER_MEMORY_KILLS,
};

/* 0 if the host doesn't count it. */
uint64_t cgroup_count(const struct cgroup *cgroup, enum counter counter);
