/* A container's state between an engine's calls: a folder with state.json and a pipe. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

#define CONTAINER_STATE_FORMAT 1

/* Holds the container's process back until `start` writes to it, and then it is removed. */
#define CONTAINER_START_PIPE "start"

/* What `exec` and `update` need to know of its run. All {0} for a pod's pause container. */
struct container_run {
    const char *place; /* the folder of all runs; engines don't always pass HOME on */
    const char *name;  /* NULL if the container's id can't be one */
    bool has_executor;
    struct strings secret_names; /* of those grants, and of their variables */
};

/* Starts as {.pidfd = -1}. */
struct container {
    const char *id, *folder, *bundle;
    const cJSON *annotations;
    struct container_run run;
    struct strings cgroups; /* the folders that were made for it */
    pid_t pid;
    int pidfd; /* -1 once the process has ended */
};

void container_close(struct container *container);

/* Checks ID and names the folder. ROOT is the engine's --root, or NULL. */
MUST_USE bool container_locate(struct arena *arena, const char *root, const char *id,
                               struct container *container, struct error *err);

MUST_USE bool container_save(struct arena *arena, const struct container *container,
                             struct error *err);

/* A container that does not exist is ERROR_MISSING. */
MUST_USE bool container_load(struct arena *arena, struct container *container, struct error *err);

/* "created", "running" or "stopped". */
const char *container_status(struct arena *arena, const struct container *container);

/* Appends the state as the OCI runtime specification has it. */
void container_describe(struct arena *arena, const struct container *container, struct buffer *out);
