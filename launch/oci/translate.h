/* From an engine's config.json to the launcher's flags. An engine's settings can only narrow. */
#pragma once

#include "base/json.h"
#include "verify/plan.h"

#define ANNOTATION_BAND "hutch.band"
#define ANNOTATION_WITHOUT "hutch.without" /* grants, separated by commas */

struct translation {
    struct strings flags;     /* for `hutch-launch run`, or `exec` */
    struct strings arguments; /* to append to the command */
    struct strings secrets;   /* NAME=VALUE, for the launcher's environment; flags hold the names */
    const char *resolver;     /* the engine's resolv.conf, for the gate; or NULL */
};

/* Whether this is the container that only holds a pod's namespaces open. */
bool config_is_pause(const cJSON *config);

/* The entry of the container's network namespace, or NULL if it shares the host's. */
const cJSON *config_network(const cJSON *config);

/* LIMITS are the plan's, as the host's policy lowers them. Paths are taken from BUNDLE. */
MUST_USE bool translate(struct arena *arena, const cJSON *config, const char *bundle,
                        const struct plan *plan, const struct limits *limits,
                        struct translation *translation_out, struct error *err);

/* PROCESS is a further one for the container of CONFIG. No variable in SECRET_NAMES is passed on.
 */
MUST_USE bool translate_exec(struct arena *arena, const cJSON *config, const cJSON *process,
                             const struct strings *secret_names,
                             struct translation *translation_out, struct error *err);

/* Appends the flags, "--", the arguments and NULL. */
void translation_append(struct arena *arena, const struct translation *translation,
                        struct strings *command);
