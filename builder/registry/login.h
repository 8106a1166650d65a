/*
 * A registry's login: from the file that REGISTRY_AUTH_FILE names, as for podman, or else from
 * Docker's config.json; or from the credential helper that such a file names.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Both are NULL if the user has no login for the host. */
struct login {
    const char *authorization; /* "Basic ..." */
    const char *refresh_token; /* for a token service, in place of a password */
};

/* Where Docker Hub's API is. People type docker.io, and `docker login` stores a third name. */
#define DOCKER_HUB_API "registry-1.docker.io"

bool login_is_docker_hub(const char *host);

MUST_USE bool login_find(struct arena *arena, const char *host, struct login *login_out,
                         struct error *err);
