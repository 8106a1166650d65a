/* Reads an engine's bundle, and decides what its container's process will be. */
#pragma once

#include "base/units.h"
#include "launch/oci/container.h"

#define CONFIG_SIZE_MAX (16 * MIB) /* real ones have some 20 KiB, most of it a seccomp profile */

/* The host's own settings for hutch-oci. A user's file takes the place of the system's. */
#define SETTINGS_FORMAT 1
#define SETTINGS_NAME "oci.json"
#define SETTINGS_SYSTEM_PATH "/etc/hutch/" SETTINGS_NAME

struct bundle {
    const char *path; /* absolute */
    const cJSON *config;

    /* The launcher's command line, which ends with NULL; empty for a pod's pause container. */
    struct strings command;
    struct strings secrets;
    const char *resolver;
    struct container_run run;
};

/*
 * Refuses early, so that the engine can show why: an image that the policy does not trust, or a
 * setting that it has no grant for. The launcher then checks everything for itself.
 */
MUST_USE bool bundle_load(struct arena *arena, const char *path, const char *id,
                          struct bundle *bundle_out, struct error *err);
