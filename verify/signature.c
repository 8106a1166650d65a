/* Checks signatures: that a key made a statement, and that the statement is about this image. */
#include "verify/signature.h"

#include <string.h>

#include "base/text.h"

const struct blob_kind signature_layer_kinds[LAYER_COUNT] = {
    [LAYER_ENVELOPE] = {"signature's envelope", MEDIA_ENVELOPE, LAYOUT_DOCUMENT_MAX},
    [LAYER_MINISIG] = {"signature for minisign", MEDIA_MINISIG, LAYOUT_DOCUMENT_MAX},
};

const char *claim_name(enum claim claim)
{
    return claim == CLAIM_REBUILT ? "rebuilt" : "built";
}

void signature_append_message(struct buffer *out, struct bytes statement)
{
    buffer_printf(out, "DSSEv1 %zu %s %zu ", strlen(SIGNATURE_PAYLOAD_TYPE), SIGNATURE_PAYLOAD_TYPE,
                  statement.size);
    buffer_append(out, statement.data, statement.size);
}

static bool need_base64(struct arena *arena, const cJSON *object, const char *key,
                        struct bytes *out, struct error *err)
{
    const char *text = NULL;

    if (!json_need_text(object, key, &text, err))
        return false;
    uint8_t *data = arena_array(arena, strlen(text) + 1, 1);
    out->data = (const char *)data;
    return sodium_base642bin(data, strlen(text), text, strlen(text), NULL, &out->size, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 ||
           error_set(err, ERROR_INVALID, "\"%s\" is not base64", key);
}

static bool read_sha256(const cJSON *resource, struct digest *digest_out)
{
    const char *hex = json_text(json_get(resource, "digest"), "sha256");

    return hex && digest_parse_hex(hex, digest_out);
}

static bool check_statement(const cJSON *statement, const struct digest *image,
                            struct statement *statement_out, struct error *err)
{
    const cJSON *definition = json_get(json_get(statement, "predicate"), "buildDefinition");
    const cJSON *subject = json_first(json_get(statement, "subject"));
    const char *claim = json_text(json_get(definition, "externalParameters"), "claim");
    const char *hex = json_text(json_get(subject, "digest"), "sha256");

    *statement_out = (struct statement){
        .claim = text_equal(claim, claim_name(CLAIM_REBUILT)) ? CLAIM_REBUILT : CLAIM_BUILT};
    JSON_EACH (dependency, json_get(definition, "resolvedDependencies"))
        if (text_equal(json_text(dependency, "name"), SIGNATURE_DONOR_NAME))
            statement_out->has_donor = read_sha256(dependency, &statement_out->donor);
    if (!text_equal(json_text(statement, "_type"), SIGNATURE_STATEMENT_TYPE) ||
        !text_equal(json_text(statement, "predicateType"), SIGNATURE_PREDICATE_TYPE) ||
        !text_equal(json_text(definition, "buildType"), SIGNATURE_BUILD_TYPE) ||
        !text_equal(claim, claim_name(statement_out->claim)) || !hex || subject->next)
        return error_set(err, ERROR_INVALID, "its statement is of a kind that hutch does not know");
    return text_equal(hex, digest_hex(image).s) ||
           error_set(err, ERROR_INVALID, "it was made for another image, sha256:%s",
                     text_printable(hex).s);
}

bool signature_check_envelope(struct bytes envelope, const struct public_key *key,
                              const struct digest *image, struct statement *statement_out,
                              struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer message = {0};
    const cJSON *json = NULL;
    struct bytes statement;
    struct bytes signature;

    if (!json_parse(&arena, envelope, &json, err) ||
        !need_base64(&arena, json, "payload", &statement, err) ||
        !need_base64(&arena, json_first(json_get(json, "signatures")), "sig", &signature, err))
        return false;
    signature_append_message(&message, statement);
    if (!text_equal(json_text(json, "payloadType"), SIGNATURE_PAYLOAD_TYPE) ||
        signature.size != KEY_SIGNATURE_SIZE ||
        !key_verify(key, buffer_bytes(&message), (const uint8_t *)signature.data))
        return error_set(err, ERROR_INVALID, "the key %s did not sign what it says",
                         key_id_text(key).s);
    return json_parse(&arena, statement, &json, err) &&
           check_statement(json, image, statement_out, err);
}

static bool read_signature(const struct layout *layout, const struct manifest *manifest,
                           struct signature *signature, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *key = NULL;
    struct bytes envelope;

    return layout_parse_layers(layout, manifest, signature_layer_kinds, LAYER_COUNT,
                               signature->layers, err) &&
           layout_read_blob(&arena, layout, &signature->layers[LAYER_ENVELOPE], &envelope, err) &&
           layout_check_blob(layout, &signature->layers[LAYER_MINISIG], err) &&
           json_need_text(json_get(manifest->json, "annotations"), SIGNATURE_KEY_ANNOTATION, &key,
                          err) &&
           key_parse(bytes_of_text(key), &signature->key, err) &&
           signature_check_envelope(envelope, &signature->key, &layout->manifest.descriptor.digest,
                                    &signature->statement, err);
}

bool signatures_read(struct arena *arena, const struct layout *layout,
                     struct signatures *signatures_out, struct error *err)
{
    *signatures_out = (struct signatures){0};
    LIST_EACH (manifest, &layout->signatures) {
        struct signature signature = {0};

        if (!read_signature(layout, manifest, &signature, err)) {
            if (err->kind != ERROR_INVALID)
                return false;
            signature.fault = arena_text(arena, err->message);
        }
        *list_push(arena, signatures_out) = signature;
    }
    return true;
}
