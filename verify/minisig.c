/* Writes and checks minisign signatures, in the form that signs a BLAKE2b hash. */
#include "verify/minisig.h"

#include <string.h>

#include "base/text.h"
#include "verify/base64.h"
#include "verify/key_file.h"

struct minisig {
    struct {
        char algorithm[2]; /* "ED" */
        uint8_t key_id[KEY_ID_SIZE];
        uint8_t signature[KEY_SIGNATURE_SIZE];
    } first;
    uint8_t second[KEY_SIGNATURE_SIZE]; /* over the first signature and the trusted comment */
};

static struct bytes first_message(struct arena *arena, struct bytes manifest)
{
    uint8_t *hash = arena_array(arena, crypto_generichash_BYTES_MAX, 1);

    crypto_generichash(hash, crypto_generichash_BYTES_MAX, (const uint8_t *)manifest.data,
                       manifest.size, NULL, 0);
    return (struct bytes){(const char *)hash, crypto_generichash_BYTES_MAX};
}

static const char *trusted_comment(struct arena *arena, enum claim claim)
{
    return arena_printf(arena, "hutch: %s", claim_name(claim));
}

static struct bytes second_message(struct arena *arena, const struct minisig *minisig,
                                   enum claim claim)
{
    const char *comment = trusted_comment(arena, claim);
    size_t size = KEY_SIGNATURE_SIZE + strlen(comment);
    char *message = arena_array(arena, size + 1, 1);

    memcpy(message, minisig->first.signature, KEY_SIGNATURE_SIZE);
    memcpy(message + KEY_SIGNATURE_SIZE, comment, strlen(comment) + 1);
    return (struct bytes){message, size};
}

static const char *format(struct arena *arena, struct minisig *minisig,
                          const struct public_key *key, enum claim claim)
{
    memcpy(minisig->first.algorithm, (char[]){'E', 'D'}, 2);
    memcpy(minisig->first.key_id, key->id, KEY_ID_SIZE);
    return arena_printf(
        arena, KEY_COMMENT "signature of a hutch image's manifest\n%s\ntrusted comment: %s\n%s\n",
        base64_encode(arena, &minisig->first, sizeof minisig->first), trusted_comment(arena, claim),
        base64_encode(arena, minisig->second, sizeof minisig->second));
}

void minisig_write(const struct secret_key *key, struct bytes manifest, enum claim claim,
                   struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    struct minisig minisig;

    key_sign(key, first_message(&arena, manifest), minisig.first.signature);
    key_sign(key, second_message(&arena, &minisig, claim), minisig.second);
    buffer_append_text(out, format(&arena, &minisig, &key->public, claim));
}

static bool decode(const char *line, void *out, size_t size)
{
    return sodium_base642bin(out, size, line, strlen(line), NULL, NULL, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0;
}

bool minisig_check(struct bytes text, const struct public_key *key, struct bytes manifest,
                   enum claim claim, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *copy = arena_copy(&arena, text.data, text.size);
    struct strings lines = strings_split(&arena, copy, "\n");
    struct minisig minisig = {0};

    if (lines.count == 4 && strlen(copy) == text.size &&
        decode(lines.items[1], &minisig.first, sizeof minisig.first) &&
        decode(lines.items[3], minisig.second, sizeof minisig.second) &&
        text_equal(copy, format(&arena, &minisig, key, claim)) &&
        key_verify(key, first_message(&arena, manifest), minisig.first.signature) &&
        key_verify(key, second_message(&arena, &minisig, claim), minisig.second))
        return true;
    return error_set(err, ERROR_UNTRUSTED, "the signature for minisign of the key %s is not valid",
                     key_id_text(key).s);
}

bool minisig_void_false(struct arena *arena, const struct layout *layout,
                        struct signatures *signatures, struct error *err)
{
    LIST_EACH (signature, signatures) {
        AUTO_ARENA struct arena scratch = {0};
        struct bytes text;

        if (signature->fault)
            continue;
        if (!layout_read_blob(&scratch, layout, &signature->layers[LAYER_MINISIG], &text, err))
            return false;
        if (!minisig_check(text, &signature->key, layout->manifest.text, signature->statement.claim,
                           err))
            signature->fault = arena_text(arena, err->message);
    }
    return true;
}
