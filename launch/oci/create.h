/* `create`: starts the container's process, which waits for `start` and becomes the launcher. */
#pragma once

#include "launch/oci/bundle.h"
#include "launch/oci/child.h"

/* A failure leaves nothing behind. */
MUST_USE bool container_create(struct arena *arena, struct container *container,
                               const struct bundle *bundle, const struct child_handover *handover,
                               struct error *err);

/* Undoes that, once the process has ended. */
MUST_USE bool container_remove(const struct container *container, struct error *err);
