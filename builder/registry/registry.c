/* A client of one repository in an OCI registry. */
#include "builder/registry/registry.h"

#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "builder/fetch/url.h"
#include "builder/registry/login.h"
#include "builder/registry/reason.h"

#define STATUS_BAD_REQUEST 400
#define STATUS_UNAUTHORIZED 401
#define STATUS_FORBIDDEN 403
#define STATUS_WRONG_METHOD 405

static const char manifest_types[] = "application/vnd.oci.image.index.v1+json, "
                                     "application/vnd.oci.image.manifest.v1+json, "
                                     "application/vnd.docker.distribution.manifest.list.v2+json, "
                                     "application/vnd.docker.distribution.manifest.v2+json";

static bool speaks_plain_http(struct arena *arena, const struct reference *reference)
{
    struct http_request request = {
        .url = arena_printf(arena, "http://%s/v2/", reference->host),
        .limit = REGISTRY_ANSWER_MAX,
        .ignores_netrc = true,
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

    bool is_hub = login_is_docker_hub(reference.host);
    bool is_official = is_hub && !strchr(reference.repository, '/');
    const char *path =
        arena_printf(arena, "%s%s", is_official ? "library/" : "", reference.repository);
    *registry_out = (struct registry){
        .arena = arena,
        .reference = reference,
        .path = path,
        .url = arena_printf(arena, "%s://%s/v2/%s/",
                            speaks_plain_http(arena, &reference) ? "http" : "https",
                            is_hub ? DOCKER_HUB_API : reference.host, path),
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

/* Quay makes a repository only for a first token that asks to push, whatever its challenge says. */
static const char *token_query(const struct registry *registry, const char *challenge)
{
    struct arena *arena = registry->arena;
    const char *service = registry_challenge_parameter(arena, challenge, "service");
    const char *named = registry_challenge_parameter(arena, challenge, "scope");
    const char *own = arena_printf(arena, "repository:%s:", registry->path);
    struct strings scopes = strings_split(arena, named ? named : "", " ");
    struct strings pairs = {0};

    if (service)
        *list_push(arena, &pairs) = arena_printf(arena, "service=%s", url_escape(arena, service));
    if (registry->is_for_push || scopes.count == 0)
        *list_push(arena, &pairs) =
            arena_printf(arena, "scope=%s%s", url_escape(arena, own),
                         url_escape(arena, registry->is_for_push ? "pull,push" : "pull"));
    LIST_EACH (each, &scopes)
        if (!registry->is_for_push || !text_starts_with(*each, own))
            *list_push(arena, &pairs) = arena_printf(arena, "scope=%s", url_escape(arena, *each));
    return strings_join(arena, &pairs, "&");
}

static bool add_reason(const struct registry *registry, const struct http_response *response,
                       struct error *err)
{
    const char *reason = reason_of(registry->arena, response->body);

    return reason && error_set(err, err->kind, "%s: %s", err->message, reason);
}

bool registry_check(const struct registry *registry, const struct http_response *response,
                    struct error *err)
{
    return http_check_status(response->url, response->status, err) ||
           add_reason(registry, response, err);
}

static bool is_refusal(const struct http_response *response)
{
    return response->status == STATUS_UNAUTHORIZED || response->status == STATUS_FORBIDDEN;
}

static bool refuse_access(const struct registry *registry, const struct http_response *response,
                          struct error *err)
{
    return error_set(err, ERROR_FAILED, "%s refused access to %s (HTTP %ld)",
                     registry->reference.host, registry->path, response->status) ||
           add_reason(registry, response, err) ||
           error_help(err, "check the name, and log in with `docker login %s`",
                      registry->reference.host);
}

static bool obtain_token(struct registry *registry, const char *challenge,
                         const struct login *login, struct error *err)
{
    struct arena *arena = registry->arena;
    const char *realm = registry_challenge_parameter(arena, challenge, "realm");
    const char *query = token_query(registry, challenge);
    struct http_request request = {
        .url = realm, .limit = REGISTRY_ANSWER_MAX, .ignores_netrc = true};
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
    if (is_refusal(&response))
        return refuse_access(registry, &response, err);
    if (!registry_check(registry, &response, err)) {
        /* That the service is missing must not pass for content that is. */
        err->kind = ERROR_FAILED;
        return error_wrap(err, "asking for a token");
    }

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

static bool send_with_login(struct registry *registry, const struct http_request *request,
                            struct http_response *response_out, struct error *err)
{
    struct http_request sent = *request;

    sent.url = url_resolve(registry->arena, registry->url, request->url);
    if (!sent.url)
        return error_set(err, ERROR_INVALID, "%s is no address", url_shown(request->url).s);

    bool is_own = url_same_origin(sent.url, registry->url);
    sent.ignores_netrc = true;
    sent.authorization = is_own ? registry->authorization : NULL;
    if (!http_send(registry->arena, &sent, response_out, err))
        return false;

    /* ECR Public says so of a token that has expired, and challenges only a request with none. */
    if (response_out->status == STATUS_BAD_REQUEST && sent.authorization &&
        reason_has_code(response_out->body, "DENIED")) {
        sent.authorization = NULL;
        if (!http_send(registry->arena, &sent, response_out, err))
            return false;
    }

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
    return true;
}

bool registry_send(struct registry *registry, const struct http_request *request,
                   struct http_response *response_out, struct error *err)
{
    return send_with_login(registry, request, response_out, err) &&
           (!is_refusal(response_out) || refuse_access(registry, response_out, err));
}

/* A GET that hangs up when the content begins. Unlike a HEAD, it is told why it is refused. */
static bool probe(struct registry *registry, const char *path, struct http_response *response_out,
                  struct error *err)
{
    struct http_request request = {
        .url = path, .accept = manifest_types, .limit = REGISTRY_ANSWER_MAX, .is_probe = true};

    return registry_send(registry, &request, response_out, err);
}

bool registry_has(struct registry *registry, const char *path, bool *is_there_out,
                  struct error *err)
{
    struct http_request request = {.url = path, .method = "HEAD", .accept = manifest_types};
    struct http_response response = {0};

    if (!registry->refuses_head) {
        if (!send_with_login(registry, &request, &response, err))
            return false;
        /* ECR Public refuses a HEAD for a blob, whatever the token. */
        registry->refuses_head = is_refusal(&response) || response.status == STATUS_BAD_REQUEST ||
                                 response.status == STATUS_WRONG_METHOD;
    }
    if (registry->refuses_head && !probe(registry, path, &response, err))
        return false;
    *is_there_out = registry_check(registry, &response, err);
    return *is_there_out || err->kind == ERROR_MISSING;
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
        !registry_check(registry, &response, err))
        return false;

    struct digest found = digest_of(response.body);
    if (digest_parse(version, &wanted) && !digest_equal(&found, &wanted))
        return error_set(err, ERROR_INVALID, "%s has the wrong content: found %s",
                         url_shown(response.url).s, digest_text(&found).s);
    *manifest_out = response.body;
    return true;
}

static struct downloads missing_blobs(const struct registry *registry, const struct store *store,
                                      const struct lock_files *blobs, bool are_optional)
{
    struct arena *arena = registry->arena;
    struct downloads downloads = {0};

    LIST_EACH (blob, blobs) {
        struct download *download =
            download_want(arena, &downloads, store, blob->name, &blob->digest, blob->size);
        if (!download)
            continue;
        download->explain = reason_of;
        download->is_optional = are_optional;
        *list_push(arena, &download->places) = (struct http_request){
            .url = arena_printf(arena, "%sblobs/%s", registry->url, digest_text(&blob->digest).s),
            .ignores_netrc = true,
        };
    }
    return downloads;
}

static bool fetch_blobs(struct registry *registry, const struct store *store,
                        const struct lock_files *blobs, bool are_optional, struct error *err)
{
    /* A token may expire on the way, so a round that brought something earns another. */
    for (size_t missing = SIZE_MAX;;) {
        struct downloads downloads = missing_blobs(registry, store, blobs, are_optional);
        struct http_response response;

        if (downloads.count == 0 || downloads.count == missing)
            return downloads.count == 0;
        missing = downloads.count;
        if (!probe(registry, downloads.items[0].places.items[0].url, &response, err) ||
            (!registry_check(registry, &response, err) && err->kind != ERROR_MISSING))
            return error_wrap(err, "downloading %s", text_printable(downloads.items[0].name).s);
        LIST_EACH (download, &downloads)
            download->places.items[0].authorization = registry->authorization;
        if (download_all(store, &downloads, registry->reference.repository, err))
            return true;
        if (err->kind != ERROR_FAILED)
            return false;
    }
}

bool registry_fetch_blobs(struct registry *registry, const struct store *store,
                          const struct lock_files *blobs, struct error *err)
{
    return fetch_blobs(registry, store, blobs, false, err);
}

bool registry_fetch_available(struct registry *registry, const struct store *store,
                              const struct lock_files *blobs, struct error *err)
{
    return fetch_blobs(registry, store, blobs, true, err);
}
