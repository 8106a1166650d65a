/* Writes an image's signatures in the forms that cosign and minisign read. */
#include "builder/ship/bundle.h"

#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/map.h"
#include "base/text.h"
#include "verify/base64.h"
#include "verify/json_tree.h"
#include "verify/staging.h"

struct bundle_writer {
    struct arena *arena;
    const struct layout *layout;
    const char *folder;
    struct map by_stem; /* the signatures written so far */
};

void bundle_write_pem(const struct public_key *key, struct buffer *out)
{
    /* The DER that precedes every Ed25519 key in a SubjectPublicKeyInfo (RFC 8410). */
    static const uint8_t prefix[] = {0x30, 0x2a, 0x30, 0x05, 0x06, 0x03,
                                     0x2b, 0x65, 0x70, 0x03, 0x21, 0x00};
    AUTO_ARENA struct arena arena = {0};
    uint8_t der[sizeof prefix + sizeof key->bytes];

    memcpy(mempcpy(der, prefix, sizeof prefix), key->bytes, sizeof key->bytes);
    buffer_printf(out, "-----BEGIN PUBLIC KEY-----\n%s\n-----END PUBLIC KEY-----\n",
                  base64_encode(&arena, der, sizeof der));
}

static void write_sigstore(const struct public_key *key, const cJSON *envelope, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = JSON_INDENT_ALL};

    json_begin_object(&json, NULL);
    json_put_text(&json, "mediaType", "application/vnd.dev.sigstore.bundle.v0.3+json");
    json_begin_object(&json, "verificationMaterial");
    json_begin_object(&json, "publicKey");
    json_put_text(&json, "hint", key_id_text(key).s);
    json_end_object(&json);
    json_end_object(&json);
    json_put_tree(&json, "dsseEnvelope", envelope);
    json_end_object(&json);
}

static bool put(const struct bundle_writer *bundle, const char *stem, const char *suffix,
                struct bytes content, struct error *err)
{
    const char *path = arena_printf(bundle->arena, "%s/%s%s", bundle->folder, stem, suffix);
    return file_write(path, content, 0666, DRAFT_KEEP, err);
}

static bool put_signature(struct bundle_writer *bundle, const struct signature *signature,
                          struct error *err)
{
    AUTO_BUFFER struct buffer minisign_key = {0};
    AUTO_BUFFER struct buffer pem_key = {0};
    AUTO_BUFFER struct buffer sigstore = {0};
    const char *stem = arena_printf(bundle->arena, "%s-%s", claim_name(signature->statement.claim),
                                    key_id_text(&signature->key).s);
    struct bytes layers[LAYER_COUNT];
    const cJSON *envelope = NULL;

    /* Anyone can give a key another's id. */
    if (map_get(&bundle->by_stem, stem))
        stem = arena_printf(bundle->arena, "%s-%zu", stem, bundle->by_stem.count + 1);
    map_put(bundle->arena, &bundle->by_stem, stem, signature);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (!layout_read_blob(bundle->arena, bundle->layout, &signature->layers[i], &layers[i],
                              err))
            return false;
    if (!json_parse(bundle->arena, layers[LAYER_ENVELOPE], &envelope, err))
        return false;
    key_write(&signature->key, &minisign_key);
    bundle_write_pem(&signature->key, &pem_key);
    write_sigstore(&signature->key, envelope, &sigstore);
    return put(bundle, stem, ".pub", buffer_bytes(&minisign_key), err) &&
           put(bundle, stem, ".minisig", layers[LAYER_MINISIG], err) &&
           put(bundle, stem, ".pem", buffer_bytes(&pem_key), err) &&
           put(bundle, stem, ".sigstore.json", buffer_bytes(&sigstore), err);
}

bool bundle_export(const struct image *image, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_STAGING struct staging staging = {0};
    struct strings names = {0};

    if (!image_check_blobs(image, err) || !staging_begin(path, &staging, err))
        return false;
    if (file_exists(path) && (!folder_list(&arena, path, &names, err) || names.count > 0)) {
        error_set(err, ERROR_INVALID, "%s exists, and a bundle needs a new or empty folder",
                  text_printable(path).s);
        return error_help(err, "name another folder with -o, or move it away");
    }

    struct bundle_writer bundle = {&arena, &image->layout, staging.folder, {0}};
    LIST_EACH (signature, &image->signatures)
        if (!signature->fault && !put_signature(&bundle, signature, err))
            return false;
    if (bundle.by_stem.count == 0)
        return error_set(err, ERROR_INVALID, "the image has no signature to put in a bundle");
    return put(&bundle, "manifest", ".json", image->layout.manifest.text, err) &&
           staging_commit(&staging, err);
}
