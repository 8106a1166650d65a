/* Where an npm package's tarball is, and the login for it, by npm's own settings. */
#pragma once

#include "base/map.h"
#include "builder/fetch/http.h"
#include "builder/inputs/pin.h"
#include "spec/pins/package_lock.h"

struct npm_registry {
    const struct input_job *job;
    struct map own, projects; /* settings: the user's, and those that the project lays over them */
};

/* Reads ~/.npmrc, the .npmrc in PROJECT_FOLDER unless that is NULL, and npm's variables. */
struct npm_registry npm_registry_open(const struct input_job *job, const char *project_folder);

/* Whether the settings name a registry for the package. */
bool npm_registry_is_set(const struct npm_registry *registry, const struct npm_package *package);

/* The registry's usual address for the package. No registry is built in. */
MUST_USE bool npm_registry_locate(struct npm_registry *registry, const struct npm_package *package,
                                  struct http_request *request_out, struct error *err);

/*
 * Gives REQUEST the login that the settings have for its address; or else that of the registry of
 * the package NAME, if both have one scheme, host and port.
 */
MUST_USE bool npm_registry_log_in(const struct npm_registry *registry, const char *name,
                                  struct http_request *request, struct error *err);
