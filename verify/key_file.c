/* Reads minisign's key files. */
#include "verify/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL

_Static_assert(sizeof(struct public_key_file) == 42 && sizeof(struct secret_key_file) == 158,
               "the structures must have no padding");

void secret_key_file_wipe(struct secret_key_file *file)
{
    sodium_memzero(file, sizeof *file);
}

void key_file_text_wipe(struct key_file_text *text)
{
    sodium_memzero(text, sizeof *text);
}

bool key_file_read(const char *path, struct key_file_text *storage, struct bytes *content_out,
                   struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t count = fd < 0 ? -1 : 1;
    size_t size = 0;

    while (count > 0 && size < sizeof storage->s)
        if ((count = TEMP_FAILURE_RETRY(read(fd, storage->s + size, sizeof storage->s - size))) > 0)
            size += (size_t)count;
    if (count < 0)
        return error_system(err, "can't read %s", text_printable(path).s);
    *content_out = (struct bytes){storage->s, size};
    return count == 0 ||
           error_set(err, ERROR_INVALID, "%s is too long to be a key", text_printable(path).s);
}

/* What follows the line of comment, if there is one. A line may end in CR alone. */
static struct bytes skip_comment(struct bytes text)
{
    const char *end = text.data + text.size;
    const char *at = memmem(text.data, text.size, KEY_COMMENT, strlen(KEY_COMMENT));

    while (at && at < end && *at != '\n' && *at != '\r')
        at++;
    return at ? (struct bytes){at, (size_t)(end - at)} : text_file_skip_mark(text);
}

/* Decodes a key of exactly SIZE bytes. */
static bool decode(struct bytes text, void *out, size_t size, struct error *err)
{
    uint8_t decoded[sizeof(struct secret_key_file)];
    const char *wanted = size == sizeof decoded ? "secret" : "public";
    struct bytes line = skip_comment(text);
    size_t found = 0;

    if (memchr(text.data, 0, text.size))
        return error_set(err, ERROR_INVALID, "it is binary or UTF-16, and a key is ASCII text") ||
               error_help(err, "save the file as UTF-8");
    for (size_t i = 0; i < line.size; i++)
        if ((uint8_t)line.data[i] >= 0x80)
            return error_set(err, ERROR_INVALID, "a character is not ASCII: a no-break space?");
    if (sodium_base642bin(decoded, sizeof decoded, line.data, line.size, " \t\r\n", &found, NULL,
                          BASE64) != 0)
        found = 0;
    bool is_key = (found == sizeof decoded || found == sizeof(struct public_key_file)) &&
                  memcmp(decoded, "Ed", 2) == 0;
    if (is_key && found == size)
        memcpy(out, decoded, size);
    sodium_memzero(decoded, sizeof decoded);
    if (!is_key)
        return error_set(err, ERROR_INVALID,
                         "it is no %s key in minisign's format: a line of comment, then a line of "
                         "base64 that starts with RW",
                         wanted);
    return found == size || error_set(err, ERROR_INVALID, "it is a %s key, and a %s one is needed",
                                      found == sizeof decoded ? "secret" : "public", wanted);
}

bool key_parse(struct bytes text, struct public_key *key_out, struct error *err)
{
    struct public_key_file file;

    if (!decode(text, &file, sizeof file, err))
        return false;
    *key_out = file.key;
    return true;
}

struct key_text key_text(const struct public_key *key)
{
    struct public_key_file file = {{'E', 'd'}, *key};
    struct key_text text;

    sodium_bin2base64(text.s, sizeof text.s, (const uint8_t *)&file, sizeof file, BASE64);
    return text;
}

bool secret_key_file_parse(struct bytes text, struct secret_key_file *file_out, struct error *err)
{
    return decode(text, file_out, sizeof *file_out, err);
}

bool secret_key_file_open(const struct secret_key_file *file, struct secret_key *key_out,
                          struct error *err)
{
    memcpy(key_out->public.id, file->secret.id, KEY_ID_SIZE);
    crypto_sign_seed_keypair(key_out->public.bytes, key_out->bytes, file->secret.bytes);
    /* Signing with halves that don't belong together would give the secret away. */
    return sodium_memcmp(key_out->bytes, file->secret.bytes, sizeof key_out->bytes) == 0 ||
           error_set(err, ERROR_INVALID, "the key is damaged: its two halves don't match");
}
