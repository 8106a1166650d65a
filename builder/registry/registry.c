/* A client of one repository in an OCI registry. */
#include "builder/registry/registry.h"

#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "builder/fetch/url.h"
#include "builder/registry/login.h"

#define STATUS_UNAUTHORIZED 401
#define STATUS_FORBIDDEN 403

static const char manifest_types[] = "application/vnd.oci.image.index.v1+json, "
                                     "application/vnd.oci.image.manifest.v1+json, "
                                     "application/vnd.docker.distribution.manifest.list.v2+json, "
                                     "application/vnd.docker.distribution.manifest.v2+json";

static bool speaks_plain_http(struct arena *arena, const struct reference *reference)
{
    struct http_request request = {
        .url = arena_printf(arena, "http://%s/v2/", reference->host),
        .limit = REGISTRY_ANSWER_MAX,
    };
    struct http_response response;
    struct error ignored;

    return reference_is_on_loopback(reference) && http_send(arena, &request, &response, &ignored) &&
           text_starts_with(response.url, "http:") &&
           (response.status == 200 || response.status == STATUS_UNAUTHORIZED);
}

bool registry_open(struct arena *arena, const char *name, struct registry *registry_out,
                   struct error *err)
{
    struct reference reference;

    if (!reference_parse(arena, name, &reference, err))
        return false;
    *registry_out = (struct registry){
        .arena = arena,
        .reference = reference,
        .url = arena_printf(arena, "%s://%s/v2/%s/",
                            speaks_plain_http(arena, &reference) ? "http" : "https", reference.host,
                            reference.repository),
    };
    return true;
}

const char *registry_challenge_parameter(struct arena *arena, const char *challenge,
                                         const char *name)
{
    for (const char *at = challenge + strcspn(challenge, " "); *(at += strspn(at, " ,"));) {
        size_t length = strcspn(at, "=");
        bool is_wanted = length == strlen(name) && strncasecmp(at, name, length) == 0;
        if (!at[length])
            return NULL;

        bool is_quoted = at[length + 1] == '"';
        const char *value = at + length + 1 + is_quoted;
        at = value + strcspn(value, is_quoted ? "\"" : " ,");
        if (is_wanted)
            return arena_copy(arena, value, (size_t)(at - value));
        at += *at == '"';
    }
    return NULL;
}

static const char *token_query(const struct registry *registry, const char *challenge)
{
    struct arena *arena = registry->arena;
    const char *service = registry_challenge_parameter(arena, challenge, "service");
    const char *scope = registry_challenge_parameter(arena, challenge, "scope");
    struct strings scopes = strings_split(
        arena,
        scope ? scope : arena_printf(arena, "repository:%s:pull", registry->reference.repository),
        " ");
    struct strings pairs = {0};

    if (service)
        *list_push(arena, &pairs) = arena_printf(arena, "service=%s", url_escape(arena, service));
    LIST_EACH (each, &scopes)
        *list_push(arena, &pairs) = arena_printf(arena, "scope=%s", url_escape(arena, *each));
    return strings_join(arena, &pairs, "&");
}

static bool refuse_access(const struct registry *registry, long status, struct error *err)
{
    error_set(err, ERROR_FAILED, "%s refused access to %s (HTTP %ld)", registry->reference.host,
              registry->reference.repository, status);
    return error_help(err, "check the name, and log in with `docker login %s`",
                      registry->reference.host);
}

static bool obtain_token(struct registry *registry, const char *challenge,
                         const struct login *login, struct error *err)
{
    struct arena *arena = registry->arena;
    const char *realm = registry_challenge_parameter(arena, challenge, "realm");
    const char *query = token_query(registry, challenge);
    struct http_request request = {.url = realm, .limit = REGISTRY_ANSWER_MAX};
    struct http_response response;
    const cJSON *answer = NULL;

    if (!realm || (text_starts_with(registry->url, "https:") && !text_starts_with(realm, "https:")))
        return error_set(err, ERROR_FAILED, "%s names no token service that uses TLS",
                         registry->reference.host);
    if (login->refresh_token) {
        request.body = bytes_of_text(
            arena_printf(arena, "grant_type=refresh_token&client_id=hutch&refresh_token=%s&%s",
                         url_escape(arena, login->refresh_token), query));
    } else {
        request.url = arena_printf(arena, "%s%c%s", realm, strchr(realm, '?') ? '&' : '?', query);
        request.authorization = login->authorization;
    }
    if (!http_send(arena, &request, &response, err))
        return false;
    if (response.status == STATUS_UNAUTHORIZED || response.status == STATUS_FORBIDDEN)
        return refuse_access(registry, response.status, err);
    if (!http_check_status(realm, response.status, err))
        return false;

    const char *token = NULL;
    if (json_parse(arena, response.body, &answer, err))
        token = json_text(answer, json_text(answer, "token") ? "token" : "access_token");
    if (!token)
        return error_set(err, ERROR_FAILED, "%s answered with no token", url_shown(realm).s);
    registry->authorization = arena_printf(arena, "Bearer %s", token);
    return true;
}

static bool answer_challenge(struct registry *registry, const char *challenge, struct error *err)
{
    struct login login;

    if (!login_find(registry->arena, registry->reference.host, &login, err))
        return false;
    if (strncasecmp(challenge, "Bearer ", strlen("Bearer ")) == 0)
        return obtain_token(registry, challenge, &login, err);
    registry->authorization = login.authorization;
    return true;
}

bool registry_send(struct registry *registry, const struct http_request *request,
                   struct http_response *response_out, struct error *err)
{
    struct http_request sent = *request;

    sent.url = url_resolve(registry->arena, registry->url, request->url);
    if (!sent.url)
        return error_set(err, ERROR_INVALID, "%s is no address", url_shown(request->url).s);

    bool is_own = url_same_origin(sent.url, registry->url);
    sent.authorization = is_own ? registry->authorization : NULL;
    if (!http_send(registry->arena, &sent, response_out, err))
        return false;

    /* A host that a redirect led to must not be able to name a token service of its own. */
    const char *challenge = http_header(response_out, "WWW-Authenticate");
    if (response_out->status == STATUS_UNAUTHORIZED && challenge && is_own &&
        url_same_origin(response_out->url, registry->url)) {
        if (!answer_challenge(registry, challenge, err))
            return false;
        sent.authorization = registry->authorization;
        if (!http_send(registry->arena, &sent, response_out, err))
            return false;
    }
    if (response_out->status == STATUS_UNAUTHORIZED || response_out->status == STATUS_FORBIDDEN)
        return refuse_access(registry, response_out->status, err);
    return true;
}

bool registry_get_manifest(struct registry *registry, const char *version,
                           struct bytes *manifest_out, struct error *err)
{
    struct http_request request = {
        .url = arena_printf(registry->arena, "manifests/%s", version),
        .accept = manifest_types,
        .limit = REGISTRY_MANIFEST_SIZE_MAX,
    };
    struct http_response response;
    struct digest wanted;

    if (!registry_send(registry, &request, &response, err) ||
        !http_check_status(response.url, response.status, err))
        return false;

    struct digest found = digest_of(response.body);
    if (digest_parse(version, &wanted) && !digest_equal(&found, &wanted))
        return error_set(err, ERROR_INVALID, "%s has the wrong content: found %s",
                         url_shown(response.url).s, digest_text(&found).s);
    *manifest_out = response.body;
    return true;
}

static struct downloads missing_blobs(const struct registry *registry, const struct store *store,
                                      const struct lock_files *blobs)
{
    struct arena *arena = registry->arena;
    struct downloads downloads = {0};

    LIST_EACH (blob, blobs) {
        struct download *download =
            download_want(arena, &downloads, store, blob->name, &blob->digest, blob->size);
        if (download)
            list_push(arena, &download->places)->url =
                arena_printf(arena, "%sblobs/%s", registry->url, digest_text(&blob->digest).s);
    }
    return downloads;
}

bool registry_fetch_blobs(struct registry *registry, const struct store *store,
                          const struct lock_files *blobs, struct error *err)
{
    /* A token may expire on the way, so a round that brought something earns another. */
    for (size_t missing = SIZE_MAX;;) {
        struct downloads downloads = missing_blobs(registry, store, blobs);
        struct http_request probe = {.method = "HEAD", .limit = REGISTRY_ANSWER_MAX};
        struct http_response response;

        if (downloads.count == 0 || downloads.count == missing)
            return downloads.count == 0;
        missing = downloads.count;
        probe.url = downloads.items[0].places.items[0].url;
        if (!registry_send(registry, &probe, &response, err))
            return false;
        LIST_EACH (download, &downloads)
            download->places.items[0].authorization = registry->authorization;
        if (download_all(store, &downloads, registry->reference.repository, err))
            return true;
        if (err->kind != ERROR_FAILED)
            return false;
    }
}
