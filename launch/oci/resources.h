/* An engine's limits for a container, as `create` and `update` get them. */
#pragma once

#include "base/json.h"
#include "verify/limits.h"

/* Each is 0 or NULL if it is not given. The first two are LIMIT_NONE for "no limit". */
struct engine_resources {
    uint64_t millicpus;
    uint64_t memory;
    uint64_t shares;          /* 1024 for a processor's worth */
    const char *cpus, *nodes; /* lists such as "0-3,7" */
};

struct engine_resources resources_read(const cJSON *resources);
struct engine_resources resources_of_config(const cJSON *config);
