/* Putting blobs and manifests into a registry. */
#include "builder/ship/upload.h"

#include <string.h>
#include <sys/mman.h>

#include "base/message.h"
#include "builder/fetch/url.h"
#include "builder/registry/reason.h"
#include "builder/ship/wrapper.h"

/* A registry that saw part of an upload refuses the same session again, so a new one is opened. */
#define UPLOAD_SESSIONS_MAX 2

static bool send_and_check(struct registry *registry, const struct http_request *request,
                           struct http_response *response, struct error *err)
{
    return registry_send(registry, request, response, err) &&
           registry_check(registry, response, err);
}

bool upload_has_blob(struct upload *upload, const struct digest *digest, bool *is_there_out,
                     struct error *err)
{
    const char *path = arena_printf(upload->registry->arena, "blobs/%s", digest_text(digest).s);

    return registry_has(upload->registry, path, is_there_out, err);
}

static bool upload_in_one_session(struct registry *registry, const struct digest *digest,
                                  struct bytes content, bool *has_begun, struct error *err)
{
    struct http_request request = {
        .url = "blobs/uploads/",
        .method = "POST",
        .content_type = MEDIA_BYTES,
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

static bool upload_blob(struct upload *upload, const struct digest *digest, struct bytes content,
                        struct error *err)
{
    bool has_begun = true;

    upload->blobs++;
    upload->bytes += content.size;
    for (unsigned sessions = 0; has_begun && sessions < UPLOAD_SESSIONS_MAX; sessions++)
        if (upload_in_one_session(upload->registry, digest, content, &has_begun, err))
            return true;
    return false;
}

bool upload_file(struct upload *upload, const struct descriptor *blob, int fd, struct error *err)
{
    void *content = mmap(NULL, LARGER(blob->size, 1), PROT_READ, MAP_PRIVATE, fd, 0);

    if (content == MAP_FAILED)
        return error_system(err, "can't read it");

    bool is_sent = upload_blob(upload, &blob->digest, (struct bytes){content, blob->size}, err);
    munmap(content, LARGER(blob->size, 1));
    return is_sent;
}

bool upload_small_blob(struct upload *upload, struct bytes content, struct error *err)
{
    struct digest digest = digest_of(content);
    bool is_there = false;

    return upload_has_blob(upload, &digest, &is_there, err) &&
           (is_there || upload_blob(upload, &digest, content, err));
}

static bool put_manifest(struct registry *registry, const char *version, const char *media_type,
                         struct bytes text, struct http_response *response_out, struct error *err)
{
    struct digest digest = digest_of(text);
    struct http_request request = {
        .url = arena_printf(registry->arena, "manifests/%s",
                            version ? version : digest_text(&digest).s),
        .method = "PUT",
        .content_type = media_type,
        .body = text,
        .limit = REGISTRY_ANSWER_MAX,
    };

    return send_and_check(registry, &request, response_out, err);
}

bool upload_manifest(struct upload *upload, const char *version, const char *media_type,
                     struct bytes text, struct error *err)
{
    struct http_response response;

    return put_manifest(upload->registry, version, media_type, text, &response, err);
}

static bool refuses_its_types(const struct http_response *response)
{
    return response->status == 415 ||
           (response->status / 100 == 4 && (reason_has_code(response->body, "MANIFEST_INVALID") ||
                                            reason_has_code(response->body, "UNSUPPORTED")));
}

static bool upload_wrapped(struct upload *upload, const struct manifest *manifest,
                           struct bytes *wrapper_out, struct error *err)
{
    return wrapper_write(upload->registry->arena, manifest, wrapper_out, err) &&
           upload_small_blob(upload, bytes_of_text(WRAPPER_CONFIG), err) &&
           upload_small_blob(upload, manifest->text, err) &&
           upload_manifest(upload, NULL, MEDIA_MANIFEST, *wrapper_out, err);
}

bool upload_artifact(struct upload *upload, const struct manifest *manifest,
                     struct upload_receipt *receipt_out, struct error *err)
{
    struct http_response response = {0};
    struct error later;

    *receipt_out = (struct upload_receipt){.text = manifest->text};
    if (upload->wraps)
        return upload_wrapped(upload, manifest, &receipt_out->text, err);
    if (put_manifest(upload->registry, NULL, MEDIA_MANIFEST, manifest->text, &response, err)) {
        receipt_out->is_in_listing = http_header(&response, "OCI-Subject");
        return true;
    }
    if (!refuses_its_types(&response))
        return false;
    if (!upload_wrapped(upload, manifest, &receipt_out->text, &later))
        return error_set(err, ERROR_FAILED, "%s\nwrapped in common media types, it failed too: %s",
                         err->message, later.message);
    message_note("%s\nso it is wrapped in common media types; the digest stays the same",
                 err->message);
    upload->wraps = true;
    return true;
}
