/* Writing and opening wrappers. */
#include "builder/ship/wrapper.h"

#include "base/text.h"
#include "verify/documents.h"

static const struct blob_kind inner_kind = {"wrapped manifest", MEDIA_BYTES, LAYOUT_DOCUMENT_MAX};
static const struct blob_kind wrapper_config_kind = {
    "config", "application/vnd.oci.image.config.v1+json", sizeof WRAPPER_CONFIG - 1};

static bool put_as_bytes(struct json_writer *json, const cJSON *entry, struct error *err)
{
    struct descriptor layer = {.media_type = MEDIA_BYTES};

    if (!json_need_digest(entry, "digest", &layer.digest, err) ||
        !json_need_number(entry, "size", &layer.size, err))
        return false;
    document_begin_descriptor(json, NULL, layer);
    json_end_object(json);
    return true;
}

bool wrapper_write(struct arena *arena, const struct manifest *inner, struct bytes *wrapper_out,
                   struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "schemaVersion", 2);
    json_put_text(&json, "mediaType", MEDIA_MANIFEST);
    document_begin_descriptor(&json, "config",
                              descriptor_of(&wrapper_config_kind, bytes_of_text(WRAPPER_CONFIG)));
    json_end_object(&json);
    json_begin_array(&json, "layers");
    document_begin_descriptor(&json, NULL, descriptor_of(&inner_kind, inner->text));
    json_end_object(&json);
    if (!put_as_bytes(&json, json_get(inner->json, "config"), err))
        return false;
    JSON_EACH (layer, json_get(inner->json, "layers"))
        if (!put_as_bytes(&json, layer, err))
            return false;
    json_end_array(&json);
    json_begin_object(&json, "annotations");
    json_put_text(&json, WRAPPER_ANNOTATION, arena_printf(arena, "%d", WRAPPER_FORMAT));
    json_end_object(&json);
    json_end_object(&json);
    *wrapper_out = (struct bytes){arena_copy(arena, text.data, text.size), text.size};
    return true;
}

static const char *format_of(const cJSON *manifest)
{
    return json_text(json_get(manifest, "annotations"), WRAPPER_ANNOTATION);
}

bool wrapper_is(const cJSON *manifest)
{
    return format_of(manifest);
}

bool wrapper_read(const cJSON *wrapper, struct descriptor *inner_out, struct error *err)
{
    const char *written = format_of(wrapper);
    uint64_t format = 0;

    if (!written || !text_to_number(written, &format) || format != WRAPPER_FORMAT)
        return error_set(err, ERROR_INVALID, "its wrapper has format %s, and this hutch reads %d",
                         text_printable(written ? written : "none").s, WRAPPER_FORMAT) ||
               error_help(err, "use a newer hutch");
    return descriptor_parse(json_first(json_get(wrapper, "layers")), &inner_kind, inner_out, err);
}

const char *wrapper_tag(struct arena *arena, const struct digest *image)
{
    return arena_printf(arena, "sha256-%s.wrapped", digest_hex(image).s);
}

static bool fetch_inner(struct registry *registry, const cJSON *wrapper, struct bytes *text_out,
                        struct error *err)
{
    struct http_request request = {.limit = LAYOUT_DOCUMENT_MAX};
    struct http_response response;
    struct descriptor inner;

    if (!wrapper_read(wrapper, &inner, err))
        return false;
    request.url = arena_printf(registry->arena, "blobs/%s", digest_text(&inner.digest).s);
    if (!registry_send(registry, &request, &response, err) ||
        !registry_check(registry, &response, err))
        return false;

    struct digest found = digest_of(response.body);
    *text_out = response.body;
    return digest_equal(&found, &inner.digest) ||
           error_set(err, ERROR_INVALID, "the wrapped manifest should be %s, and is %s",
                     digest_text(&inner.digest).s, digest_text(&found).s);
}

bool wrapper_fetch(struct registry *registry, const char *version, struct manifest *manifest_out,
                   bool *was_wrapped_out, struct error *err)
{
    struct manifest found = {0};

    if (!registry_get_manifest(registry, version, &found.text, err) ||
        !json_parse(registry->arena, found.text, &found.json, err))
        return false;
    *was_wrapped_out = wrapper_is(found.json);
    if (*was_wrapped_out && (!fetch_inner(registry, found.json, &found.text, err) ||
                             !json_parse(registry->arena, found.text, &found.json, err)))
        return false;
    found.descriptor.digest = digest_of(found.text);
    *manifest_out = found;
    return true;
}
