/* The readers of manifests, envelopes and signed statements survive any bytes. */
#include "tests/support/fuzz.h"
#include "tests/support/keys.h"
#include "verify/base64.h"
#include "verify/signature.h"

/* A statement is read only if its signature holds, so the input gets one. */
static struct bytes enclose(struct arena *arena, struct bytes statement,
                            const struct secret_key *key)
{
    AUTO_BUFFER struct buffer message = {0};
    uint8_t signature[KEY_SIGNATURE_SIZE];

    signature_append_message(&message, statement);
    key_sign(key, buffer_bytes(&message), signature);
    return bytes_of_text(arena_printf(
        arena, "{\"payloadType\":\"%s\",\"payload\":\"%s\",\"signatures\":[{\"sig\":\"%s\"}]}",
        SIGNATURE_PAYLOAD_TYPE, base64_encode(arena, statement.data, statement.size),
        base64_encode(arena, signature, sizeof signature)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest = {.text = {(const char *)data, size}};
    struct layout layout = {.path = "absent"};
    struct digest image = digest_of(manifest.text); /* which no text can name within itself */
    struct signatures signatures;
    struct statement said;
    struct error err;

    if (!json_parse(&arena, manifest.text, &manifest.json, &err))
        return 0;
    struct secret_key key = test_key(1);
    fuzz_require(!signature_check_envelope(manifest.text, &key.public, &image, &said, &err));
    fuzz_require(!signature_check_envelope(enclose(&arena, manifest.text, &key), &key.public,
                                           &image, &said, &err));
    fuzz_require(
        !layout_parse_layers(&layout, &manifest, blob_kinds, BLOB_COUNT, layout.blobs, &err));
    *list_push(&arena, &layout.signatures) = manifest;
    fuzz_require(!signatures_read(&arena, &layout, &signatures, &err) || signatures.items[0].fault);
    return 0;
}
