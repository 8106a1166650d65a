/* A client of one repository in an OCI registry. It logs in when the registry asks it to. */
#pragma once

#include "builder/fetch/download.h"
#include "spec/lock.h"
#include "spec/pins/reference.h"

#define REGISTRY_ANSWER_MAX (1 * MIB) /* a token, or an error's page */

/* What the distribution spec has registries accept. */
#define REGISTRY_MANIFEST_SIZE_MAX (4 * MIB)

struct registry {
    struct arena *arena;
    struct reference reference;
    const char *path;          /* the repository, as the API names it */
    const char *url;           /* "https://HOST/v2/PATH/" */
    const char *authorization; /* what the last challenge led to, or NULL */
    bool is_for_push;          /* every token is asked for with the right to push */

    /* What it has turned out to be like. */
    bool refuses_head, lacks_referrers;
};

/* Always TLS, except with a registry on loopback that does not speak it. */
MUST_USE bool registry_open(struct arena *arena, const char *name, struct registry *registry_out,
                            struct error *err);

/*
 * Sends REQUEST, whose address may be relative to the repository, and answers one challenge. The
 * login goes only to the registry's own origin. Being refused is an error; no other status is.
 */
MUST_USE bool registry_send(struct registry *registry, const struct http_request *request,
                            struct http_response *response_out, struct error *err);

/* http_check_status(), with the registry's own reason. */
MUST_USE bool registry_check(const struct registry *registry, const struct http_response *response,
                             struct error *err);

/* Whether the registry has content at "blobs/DIGEST" or "manifests/VERSION". */
MUST_USE bool registry_has(struct registry *registry, const char *path, bool *is_there_out,
                           struct error *err);

/* A manifest or index by tag or by digest. One that does not match its digest is an error. */
MUST_USE bool registry_get_manifest(struct registry *registry, const char *version,
                                    struct bytes *manifest_out, struct error *err);

/* All of BLOBS that STORE lacks; or those of them that the registry has. */
MUST_USE bool registry_fetch_blobs(struct registry *registry, const struct store *store,
                                   const struct lock_files *blobs, struct error *err);
MUST_USE bool registry_fetch_available(struct registry *registry, const struct store *store,
                                       const struct lock_files *blobs, struct error *err);

/* A parameter of a WWW-Authenticate header, or NULL. */
const char *registry_challenge_parameter(struct arena *arena, const char *challenge,
                                         const char *name);
