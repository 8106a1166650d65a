/* `exec` and `update`: what an engine asks of a container's live run. */
#pragma once

#include "launch/oci/child.h"
#include "launch/oci/container.h"

MUST_USE bool steer_check_executor(const struct container *container, struct error *err);

/* Becomes `hutch-launch exec` for the engine's PROCESS; or with a HANDOVER, starts that. */
MUST_USE bool steer_exec(struct arena *arena, const struct container *container,
                         const cJSON *process, const struct child_handover *handover,
                         struct error *err);

MUST_USE bool steer_update(struct arena *arena, const struct container *container,
                           const cJSON *resources, struct error *err);
