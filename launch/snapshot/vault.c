/* The file that holds a snapshot: zstd frames in libsodium's secretstream. */
#include "launch/snapshot/vault.h"

#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "verify/key.h"

#define STREAM(name) crypto_secretstream_xchacha20poly1305_##name

/* A guest waits while its memory is compressed, so this is zstd's fast end. */
#define COMPRESSION_LEVEL (-1)

/* What comes before a piece's zstd frame: its part and its offset. */
#define PLACE_SIZE (2 * sizeof(uint64_t))
#define FRAME_MAX ZSTD_COMPRESSBOUND(VAULT_PIECE_MAX)
#define PACKED_MAX (PLACE_SIZE + FRAME_MAX)

struct opening {
    char magic[sizeof VAULT_MAGIC - 1];
    uint8_t header[STREAM(HEADERBYTES)];
};

void vault_close(struct vault *vault)
{
    ZSTD_freeCCtx(vault->compressor);
    ZSTD_freeDCtx(vault->decompressor);
    buffer_free(&vault->sealed);
    buffer_free(&vault->packed);
    buffer_free(&vault->plain);
    sodium_memzero(vault, sizeof *vault);
}

void vault_key_wipe(struct vault_key *key)
{
    sodium_memzero(key, sizeof *key);
}

bool vault_key_for(const char *name, struct vault_key *key_out, struct error *err)
{
    AUTO_WIPE struct secret_key host = {0};
    AUTO_BUFFER struct buffer label = {0};

    if (!key_load_host(KEY_SNAPSHOT, &host, err))
        return false;
    buffer_printf(&label, VAULT_MAGIC " %s", name);
    crypto_generichash(key_out->bytes, sizeof key_out->bytes, (const uint8_t *)label.data,
                       label.size, host.bytes, crypto_sign_SEEDBYTES);
    return true;
}

bool vault_create(struct vault *vault, int fd, const struct vault_key *key, struct error *err)
{
    struct opening opening;

    *vault = (struct vault){.fd = fd, .size = sizeof opening, .compressor = ZSTD_createCCtx()};
    if (!vault->compressor)
        return error_set(err, ERROR_FAILED, "zstd can't start");
    memcpy(opening.magic, VAULT_MAGIC, sizeof opening.magic);
    crypto_secretstream_xchacha20poly1305_init_push(&vault->cipher, opening.header, key->bytes);
    return fd_write(fd, &opening, sizeof opening, err);
}

bool vault_pack(ZSTD_CCtx *compressor, struct vault_piece piece, struct buffer *packed_out,
                struct error *err)
{
    const uint64_t place[] = {piece.part, piece.offset};

    if (piece.content.size > VAULT_PIECE_MAX)
        return error_set(err, ERROR_INVALID, "a piece of a snapshot is larger than %s",
                         units_size(VAULT_PIECE_MAX).s);
    buffer_clear(packed_out);
    buffer_append(packed_out, place, PLACE_SIZE);
    size_t size = ZSTD_compressCCtx(compressor, buffer_reserve(packed_out, FRAME_MAX), FRAME_MAX,
                                    piece.content.data, piece.content.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_set(err, ERROR_FAILED, "can't compress: %s", ZSTD_getErrorName(size));
    buffer_commit(packed_out, size);
    return true;
}

bool vault_put_packed(struct vault *vault, struct bytes packed, struct error *err)
{
    struct cursor place = cursor_over(packed);
    bool is_last = cursor_little_endian(&place, 8) == VAULT_END;
    uint32_t length = (uint32_t)(packed.size + STREAM(ABYTES));
    uint8_t *sealed = (uint8_t *)buffer_reserve(&vault->sealed, sizeof length + length);

    memcpy(sealed, &length, sizeof length);
    STREAM(push)
    (&vault->cipher, sealed + sizeof length, NULL, (const uint8_t *)packed.data, packed.size, NULL,
     0, is_last ? STREAM(TAG_FINAL) : STREAM(TAG_MESSAGE));
    vault->size += sizeof length + length;
    return fd_write(vault->fd, sealed, sizeof length + length, err);
}

bool vault_put(struct vault *vault, struct vault_piece piece, struct error *err)
{
    return vault_pack(vault->compressor, piece, &vault->packed, err) &&
           vault_put_packed(vault, buffer_bytes(&vault->packed), err);
}

bool vault_check_size(const struct vault *vault, uint64_t size_max, struct error *err)
{
    return vault->size <= size_max ||
           error_set(err, ERROR_FAILED, "it would take more than %s", units_size(size_max).s);
}

static bool take(struct vault *vault, void *data, size_t size, struct error *err)
{
    ssize_t count = pread(vault->fd, data, size, (off_t)vault->size);

    vault->size += size;
    if (count < 0)
        return error_system(err, "can't read it");
    return (size_t)count == size || error_set(err, ERROR_UNTRUSTED, "it was cut short");
}

static bool refuse_altered(struct error *err)
{
    return error_set(err, ERROR_UNTRUSTED,
                     "it was altered, or was not made under this name with this host's key");
}

bool vault_open(struct vault *vault, int fd, const struct vault_key *key, struct error *err)
{
    struct opening opening;

    *vault = (struct vault){.fd = fd, .decompressor = ZSTD_createDCtx()};
    if (!vault->decompressor)
        return error_set(err, ERROR_FAILED, "zstd can't start");
    if (!take(vault, &opening, sizeof opening, err))
        return false;
    if (memcmp(opening.magic, VAULT_MAGIC, sizeof opening.magic) != 0)
        return error_set(err, ERROR_UNTRUSTED,
                         "it was altered, or is from a later hutch: it lacks \"" VAULT_MAGIC "\"");
    return STREAM(init_pull)(&vault->cipher, opening.header, key->bytes) == 0 ||
           refuse_altered(err);
}

/* Leaves the next message in `packed`. */
static bool unseal(struct vault *vault, struct bytes *packed_out, bool *is_last_out,
                   struct error *err)
{
    uint32_t length = 0;
    uint8_t tag = 0;

    if (!take(vault, &length, sizeof length, err))
        return false;
    if (length < PLACE_SIZE + STREAM(ABYTES) || length > PACKED_MAX + STREAM(ABYTES))
        return refuse_altered(err);

    uint8_t *sealed = (uint8_t *)buffer_reserve(&vault->sealed, length);
    char *packed = buffer_reserve(&vault->packed, PACKED_MAX);
    if (!take(vault, sealed, length, err))
        return false;
    if (STREAM(pull)(&vault->cipher, (uint8_t *)packed, NULL, &tag, sealed, length, NULL, 0) != 0)
        return refuse_altered(err);
    *packed_out = (struct bytes){packed, length - STREAM(ABYTES)};
    *is_last_out = tag == STREAM(TAG_FINAL);
    return true;
}

bool vault_next_packed(struct vault *vault, struct vault_piece *piece_out, struct error *err)
{
    struct bytes packed = {0};
    bool is_last = false;
    char beyond = 0;

    if (!unseal(vault, &packed, &is_last, err))
        return false;

    struct cursor cursor = cursor_over(packed);
    piece_out->part = cursor_little_endian(&cursor, 8);
    piece_out->offset = cursor_little_endian(&cursor, 8);
    piece_out->content = cursor.rest;
    if (is_last != (piece_out->part == VAULT_END) ||
        (is_last && pread(vault->fd, &beyond, 1, (off_t)vault->size) != 0))
        return refuse_altered(err);
    return true;
}

bool vault_unpack(struct vault *vault, struct vault_piece *piece, struct error *err)
{
    char *plain = buffer_reserve(&vault->plain, VAULT_PIECE_MAX);
    size_t size = ZSTD_decompressDCtx(vault->decompressor, plain, VAULT_PIECE_MAX,
                                      piece->content.data, piece->content.size);

    if (ZSTD_isError(size))
        return refuse_altered(err);
    piece->content = (struct bytes){plain, size};
    return true;
}

bool vault_next(struct vault *vault, struct vault_piece *piece_out, struct error *err)
{
    return vault_next_packed(vault, piece_out, err) && vault_unpack(vault, piece_out, err);
}
