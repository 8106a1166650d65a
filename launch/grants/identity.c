/* Signs a run's identities, as JSON Web Tokens (RFC 7519) with EdDSA (RFC 8037). */
#include "launch/grants/identity.h"

#include <time.h>

#include "base/json_writer.h"
#include "verify/key.h"

static void append_base64url(struct buffer *out, const void *data, size_t size)
{
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_URLSAFE_NO_PADDING);

    sodium_bin2base64(buffer_reserve(out, room), room, data, size,
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    buffer_commit(out, room - 1);
}

static void write_claims(const struct identity_holder *holder, const struct grant *grant,
                         struct buffer *out)
{
    struct json_writer json = {.out = out};
    uint64_t now = (uint64_t)time(NULL);

    json_begin_object(&json, NULL);
    json_put_text(&json, "iss", "hutch");
    json_put_digest(&json, "sub", holder->image);
    json_put_text(&json, "aud", grant->audience);
    json_put_number(&json, "iat", now);
    json_put_number(&json, "exp", now + (grant->ttl_ms + 999) / 1000);
    json_put_digest(&json, "image", holder->image);
    json_put_text(&json, "run", holder->run);
    json_put_text(&json, "grant", grant->name);
    json_end_object(&json);
}

bool identity_sign(const struct identity_holder *holder, const struct grant *grant,
                   struct buffer *token, struct error *err)
{
    AUTO_WIPE struct secret_key key = {0};
    AUTO_BUFFER struct buffer part = {0};
    uint8_t signature[KEY_SIGNATURE_SIZE];

    if (!key_load_host(KEY_IDENTITY, &key, err))
        return false;
    buffer_append_text(&part, "{\"alg\":\"EdDSA\",\"typ\":\"JWT\",\"kid\":\"");
    append_base64url(&part, key.public.bytes, sizeof key.public.bytes);
    buffer_append_text(&part, "\"}");
    append_base64url(token, part.data, part.size);
    buffer_append_text(token, ".");
    buffer_clear(&part);
    write_claims(holder, grant, &part);
    append_base64url(token, part.data, part.size);
    key_sign(&key, buffer_bytes(token), signature);
    buffer_append_text(token, ".");
    append_base64url(token, signature, sizeof signature);
    return true;
}
