/* Writes manifests, statements, envelopes and the index. */
#include "verify/documents.h"

#include "base/text.h"
#include "verify/base64.h"
#include "verify/json_tree.h"
#include "verify/minisig.h"

struct descriptor descriptor_of(const struct blob_kind *kind, struct bytes content)
{
    return (struct descriptor){kind->role, kind->media_type, digest_of(content), content.size};
}

static struct bytes keep(struct arena *arena, const struct buffer *text)
{
    return (struct bytes){arena_copy(arena, text->data, text->size), text->size};
}

static void put_pair(struct json_writer *json, const char *object, const char *key,
                     const char *value)
{
    json_begin_object(json, object);
    json_put_text(json, key, value);
    json_end_object(json);
}

void document_begin_descriptor(struct json_writer *json, const char *key, struct descriptor blob)
{
    json_begin_object(json, key);
    json_put_text(json, "mediaType", blob.media_type);
    json_put_digest(json, "digest", &blob.digest);
    json_put_number(json, "size", blob.size);
}

static void begin_manifest(struct json_writer *json, const char *artifact_type,
                           const struct descriptor *layers, size_t count)
{
    json_begin_object(json, NULL);
    json_put_number(json, "schemaVersion", 2);
    json_put_text(json, "mediaType", MEDIA_MANIFEST);
    json_put_text(json, "artifactType", artifact_type);
    document_begin_descriptor(json, "config",
                              descriptor_of(&config_kind, bytes_of_text(EMPTY_CONFIG)));
    json_end_object(json);
    json_begin_array(json, "layers");
    for (size_t i = 0; i < count; i++) {
        document_begin_descriptor(json, NULL, layers[i]);
        if (text_equal(artifact_type, ARTIFACT_IMAGE))
            put_pair(json, "annotations", "org.opencontainers.image.title", layers[i].role);
        json_end_object(json);
    }
    json_end_array(json);
}

struct bytes document_image_manifest(struct arena *arena, const struct descriptor blobs[BLOB_COUNT])
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = JSON_INDENT_ALL};

    begin_manifest(&json, ARTIFACT_IMAGE, blobs, BLOB_COUNT);
    json_end_object(&json);
    return keep(arena, &text);
}

static struct bytes write_statement(struct arena *arena, struct digest image,
                                    const struct digest *source, const struct public_key *key,
                                    const struct statement *statement)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text};

    json_begin_object(&json, NULL);
    json_put_text(&json, "_type", SIGNATURE_STATEMENT_TYPE);
    json_begin_array(&json, "subject");
    json_begin_object(&json, NULL);
    json_put_text(&json, "name", "manifest.json");
    put_pair(&json, "digest", "sha256", digest_hex(&image).s);
    json_end_object(&json);
    json_end_array(&json);
    json_put_text(&json, "predicateType", SIGNATURE_PREDICATE_TYPE);

    json_begin_object(&json, "predicate");
    json_begin_object(&json, "buildDefinition");
    json_put_text(&json, "buildType", SIGNATURE_BUILD_TYPE);
    json_begin_object(&json, "externalParameters");
    json_put_text(&json, "claim", claim_name(statement->claim));
    json_put_digest(&json, "source", source);
    json_end_object(&json);
    if (statement->has_donor) {
        json_begin_array(&json, "resolvedDependencies");
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", SIGNATURE_DONOR_NAME);
        put_pair(&json, "digest", "sha256", digest_hex(&statement->donor).s);
        json_end_object(&json);
        json_end_array(&json);
    }
    json_end_object(&json);
    json_begin_object(&json, "runDetails");
    put_pair(&json, "builder", "id", arena_printf(arena, "urn:hutch:key:%s", key_text(key).s));
    json_end_object(&json);
    json_end_object(&json);
    json_end_object(&json);
    return keep(arena, &text);
}

static struct bytes write_envelope(struct arena *arena, struct bytes statement,
                                   const struct secret_key *key)
{
    AUTO_BUFFER struct buffer message = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text};
    uint8_t signature[KEY_SIGNATURE_SIZE];

    signature_append_message(&message, statement);
    key_sign(key, buffer_bytes(&message), signature);

    json_begin_object(&json, NULL);
    json_put_text(&json, "payloadType", SIGNATURE_PAYLOAD_TYPE);
    json_put_text(&json, "payload", base64_encode(arena, statement.data, statement.size));
    json_begin_array(&json, "signatures");
    put_pair(&json, NULL, "sig", base64_encode(arena, signature, sizeof signature));
    json_end_array(&json);
    json_end_object(&json);
    return keep(arena, &text);
}

struct signature_documents document_signature(struct arena *arena, struct bytes image_manifest,
                                              const struct digest *source,
                                              const struct secret_key *key,
                                              const struct statement *said)
{
    AUTO_BUFFER struct buffer minisig = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = JSON_INDENT_ALL};
    struct digest image = digest_of(image_manifest);
    struct bytes statement = write_statement(arena, image, source, &key->public, said);
    struct signature_documents documents;
    struct descriptor layers[LAYER_COUNT];

    minisig_write(key, image_manifest, said->claim, &minisig);
    documents.layers[LAYER_ENVELOPE] = write_envelope(arena, statement, key);
    documents.layers[LAYER_MINISIG] = keep(arena, &minisig);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        layers[i] = descriptor_of(&signature_layer_kinds[i], documents.layers[i]);

    begin_manifest(&json, ARTIFACT_SIGNATURE, layers, LAYER_COUNT);
    document_begin_descriptor(&json, "subject", descriptor_of(&manifest_kind, image_manifest));
    json_end_object(&json);
    put_pair(&json, "annotations", SIGNATURE_KEY_ANNOTATION, key_text(&key->public).s);
    json_end_object(&json);
    documents.manifest = keep(arena, &text);
    return documents;
}

struct bytes document_index(struct arena *arena, const cJSON *old_index,
                            const struct manifests *added)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_number(&json, "schemaVersion", 2);
    json_put_text(&json, "mediaType", MEDIA_INDEX);
    json_begin_array(&json, "manifests");
    JSON_EACH (entry, json_get(old_index, "manifests"))
        json_put_tree(&json, NULL, entry);
    LIST_EACH (manifest, added) {
        bool is_image = !old_index && manifest == added->items;

        document_begin_descriptor(&json, NULL, descriptor_of(&manifest_kind, manifest->text));
        json_put_text(&json, "artifactType", is_image ? ARTIFACT_IMAGE : ARTIFACT_SIGNATURE);
        if (is_image)
            put_pair(&json, "annotations", "org.opencontainers.image.ref.name", "latest");
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return keep(arena, &text);
}
