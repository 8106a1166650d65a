/* Putting blobs and manifests into a registry. */
#include "builder/ship/upload.h"

#include <string.h>

#include "builder/fetch/url.h"
#include "verify/layout.h"

/* A registry that saw part of an upload refuses the same session again, so a new one is opened. */
#define UPLOAD_SESSIONS_MAX 2

/* Fails unless the status is 2xx, with the registry's own explanation if it gave one. */
static bool send_and_check(struct registry *registry, const struct http_request *request,
                           struct http_response *response, struct error *err)
{
    const cJSON *answer = NULL;
    struct error ignored;

    if (!registry_send(registry, request, response, err))
        return false;
    if (http_check_status(response->url, response->status, err))
        return true;
    if (!json_parse(registry->arena, response->body, &answer, &ignored))
        return false;
    const char *reason = json_text(json_first(json_get(answer, "errors")), "message");
    return reason && error_set(err, ERROR_FAILED, "%s: %s", err->message, text_printable(reason).s);
}

bool upload_probe(struct registry *registry, const char *path, bool *is_there_out,
                  struct error *err)
{
    struct http_request request = {
        .url = path,
        .method = "HEAD",
        .accept = MEDIA_MANIFEST ", */*",
        .limit = UNITS_MAX, /* the size that is announced; nothing is sent */
    };
    struct http_response response;

    *is_there_out = send_and_check(registry, &request, &response, err);
    return *is_there_out || err->kind == ERROR_MISSING;
}

static bool upload_in_one_session(struct registry *registry, const struct digest *digest,
                                  struct bytes content, bool *has_begun, struct error *err)
{
    struct http_request request = {
        .url = "blobs/uploads/",
        .method = "POST",
        .content_type = "application/octet-stream",
        .body = bytes_of_text(""),
        .limit = REGISTRY_ANSWER_MAX,
    };
    struct http_response response;

    *has_begun = send_and_check(registry, &request, &response, err);
    if (!*has_begun)
        return false;
    const char *location = http_header(&response, "Location");
    const char *session = location ? url_resolve(registry->arena, response.url, location) : NULL;
    if (!session)
        return error_set(err, ERROR_FAILED, "%s named no place for the upload",
                         registry->reference.host);
    if (text_starts_with(registry->url, "https:") && !text_starts_with(session, "https:"))
        return error_set(err, ERROR_FAILED, "%s wants the upload at %s, without TLS",
                         registry->reference.host, url_shown(session).s);

    request.url = arena_printf(registry->arena, "%s%cdigest=%s", session,
                               strchr(session, '?') ? '&' : '?', digest_text(digest).s);
    request.method = "PUT";
    request.body = content;
    return send_and_check(registry, &request, &response, err);
}

bool upload_blob(struct registry *registry, const struct digest *digest, struct bytes content,
                 struct error *err)
{
    bool has_begun = true;

    for (unsigned sessions = 0; has_begun && sessions < UPLOAD_SESSIONS_MAX; sessions++)
        if (upload_in_one_session(registry, digest, content, &has_begun, err))
            return true;
    return false;
}

bool upload_manifest(struct registry *registry, const char *version, const char *media_type,
                     struct bytes manifest, struct http_response *response_out, struct error *err)
{
    struct http_request request = {
        .url = arena_printf(registry->arena, "manifests/%s", version),
        .method = "PUT",
        .content_type = media_type,
        .body = manifest,
        .limit = REGISTRY_ANSWER_MAX,
    };

    return send_and_check(registry, &request, response_out, err);
}
