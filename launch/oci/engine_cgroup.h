/*
 * The cgroup that an engine names for a container. The engine reads statistics and OOM events from
 * the one that the process is in when `create` returns. The launcher then makes its own beneath it.
 */
#pragma once

#include <sys/types.h>

#include "launch/confine/cgroup.h"
#include "launch/oci/resources.h"

/* What linux.cgroupsPath says. */
struct cgroup_name {
    const char *path;         /* for the cgroupfs driver; or else NULL, and */
    const char *slice, *unit; /* for systemd's "SLICE:PREFIX:NAME". The slice may be NULL */
};

/* Pure. */
MUST_USE bool engine_cgroup_parse(struct arena *arena, const char *text,
                                  struct cgroup_name *name_out, struct error *err);

/* Pure. Where PATH is, for a process whose /proc/PID/cgroup holds MEMBERSHIP. */
struct cgroup engine_cgroup_locate(struct arena *arena, const char *membership, const char *path);

/*
 * Moves PID into the cgroup that TEXT names, unless that is NULL or empty. FOLDERS gets one for
 * each hierarchy, also if a later step fails.
 */
MUST_USE bool engine_cgroup_make(struct arena *arena, const char *text, pid_t pid,
                                 struct strings *folders, struct error *err);

/* Sets those of the engine's limits that bound the whole container: all but memory. */
MUST_USE bool engine_cgroup_limit(const struct strings *folders,
                                  const struct engine_resources *resources, struct error *err);

/* Moves this process to where PID is. */
MUST_USE bool engine_cgroup_follow(pid_t pid, struct error *err);

/* Removes the folders, with all beneath them. */
MUST_USE bool engine_cgroup_remove(const struct strings *folders, struct error *err);
