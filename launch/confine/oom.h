/* A run and the host's OOM killer. */
#pragma once

#include "launch/confine/cgroup.h"

/*
 * For a process that a guest may take over. With an OOM score adjustment below 0, as an engine or a
 * service hands down, the host would kill its own services first, and at -1000 not even the run's
 * ceiling could end it. One of 0 or more stays.
 */
MUST_USE bool oom_give_up_protection(struct error *err);

/*
 * Container engines learn of a lack of memory only from the host's count of kills in a cgroup,
 * which a guest's own kernel does not reach. This adds one beneath PARENT, in version 2, by
 * starting a process in a cgroup that has no memory.
 */
MUST_USE bool oom_count_kill(const struct cgroup *parent, const struct cgroup_owner *owner,
                             struct error *err);
