/* The file that holds a snapshot: zstd frames in libsodium's secretstream. */
#include "launch/snapshot/file.h"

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
#define FRAME_MAX ZSTD_COMPRESSBOUND(SNAPSHOT_PIECE_MAX)
#define PACKED_MAX (PLACE_SIZE + FRAME_MAX)

struct snapshot_header {
    char magic[sizeof SNAPSHOT_MAGIC - 1];
    uint8_t header[STREAM(HEADERBYTES)];
};

void snapshot_close(struct snapshot_file *file)
{
    ZSTD_freeCCtx(file->compressor);
    ZSTD_freeDCtx(file->decompressor);
    buffer_free(&file->sealed);
    buffer_free(&file->packed);
    buffer_free(&file->plain);
    sodium_memzero(file, sizeof *file);
}

void snapshot_key_wipe(struct snapshot_key *key)
{
    sodium_memzero(key, sizeof *key);
}

bool snapshot_key_for(const char *name, struct snapshot_key *key_out, struct error *err)
{
    AUTO_WIPE struct secret_key host = {0};
    AUTO_BUFFER struct buffer label = {0};

    if (!key_load_host(KEY_SNAPSHOT, &host, err))
        return false;
    buffer_printf(&label, SNAPSHOT_MAGIC " %s", name);
    crypto_generichash(key_out->bytes, sizeof key_out->bytes, (const uint8_t *)label.data,
                       label.size, host.bytes, crypto_sign_SEEDBYTES);
    return true;
}

bool snapshot_create(struct snapshot_file *file, int fd, const struct snapshot_key *key,
                     struct error *err)
{
    struct snapshot_header start;

    *file = (struct snapshot_file){.fd = fd, .size = sizeof start, .compressor = ZSTD_createCCtx()};
    if (!file->compressor)
        return error_set(err, ERROR_FAILED, "zstd can't start");
    memcpy(start.magic, SNAPSHOT_MAGIC, sizeof start.magic);
    crypto_secretstream_xchacha20poly1305_init_push(&file->cipher, start.header, key->bytes);
    return fd_write(fd, &start, sizeof start, err);
}

bool snapshot_pack(ZSTD_CCtx *compressor, struct snapshot_piece piece, struct buffer *packed_out,
                   struct error *err)
{
    const uint64_t place[] = {piece.part, piece.offset};

    if (piece.content.size > SNAPSHOT_PIECE_MAX)
        return error_set(err, ERROR_INVALID, "a piece of a snapshot is larger than %s",
                         units_size(SNAPSHOT_PIECE_MAX).s);
    buffer_clear(packed_out);
    buffer_append(packed_out, place, PLACE_SIZE);
    size_t size = ZSTD_compressCCtx(compressor, buffer_reserve(packed_out, FRAME_MAX), FRAME_MAX,
                                    piece.content.data, piece.content.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_set(err, ERROR_FAILED, "can't compress: %s", ZSTD_getErrorName(size));
    buffer_commit(packed_out, size);
    return true;
}

bool snapshot_put_packed(struct snapshot_file *file, struct bytes packed, struct error *err)
{
    struct cursor place = cursor_over(packed);
    bool is_last = cursor_little_endian(&place, 8) == PART_END;
    uint32_t length = (uint32_t)(packed.size + STREAM(ABYTES));
    uint8_t *sealed = (uint8_t *)buffer_reserve(&file->sealed, sizeof length + length);

    memcpy(sealed, &length, sizeof length);
    STREAM(push)
    (&file->cipher, sealed + sizeof length, NULL, (const uint8_t *)packed.data, packed.size, NULL,
     0, is_last ? STREAM(TAG_FINAL) : STREAM(TAG_MESSAGE));
    file->size += sizeof length + length;
    return fd_write(file->fd, sealed, sizeof length + length, err);
}

bool snapshot_put(struct snapshot_file *file, struct snapshot_piece piece, struct error *err)
{
    return snapshot_pack(file->compressor, piece, &file->packed, err) &&
           snapshot_put_packed(file, buffer_bytes(&file->packed), err);
}

bool snapshot_check_size(const struct snapshot_file *file, uint64_t size_max, struct error *err)
{
    return file->size <= size_max ||
           error_set(err, ERROR_FAILED, "it would take more than %s", units_size(size_max).s);
}

static bool take(struct snapshot_file *file, void *data, size_t size, struct error *err)
{
    ssize_t count = pread(file->fd, data, size, (off_t)file->size);

    file->size += size;
    if (count < 0)
        return error_system(err, "can't read it");
    return (size_t)count == size || error_set(err, ERROR_UNTRUSTED, "it was cut short");
}

static bool refuse_altered(struct error *err)
{
    return error_set(err, ERROR_UNTRUSTED,
                     "it was altered, or was not made under this name with this host's key");
}

bool snapshot_open(struct snapshot_file *file, int fd, const struct snapshot_key *key,
                   struct error *err)
{
    struct snapshot_header start;

    *file = (struct snapshot_file){.fd = fd, .decompressor = ZSTD_createDCtx()};
    if (!file->decompressor)
        return error_set(err, ERROR_FAILED, "zstd can't start");
    if (!take(file, &start, sizeof start, err))
        return false;
    if (memcmp(start.magic, SNAPSHOT_MAGIC, sizeof start.magic) != 0)
        return error_set(err, ERROR_UNTRUSTED,
                         "it was altered, or is from a later hutch: it lacks \"" SNAPSHOT_MAGIC
                         "\"");
    return STREAM(init_pull)(&file->cipher, start.header, key->bytes) == 0 || refuse_altered(err);
}

/* Leaves the next message in `packed`. */
static bool unseal(struct snapshot_file *file, struct bytes *packed_out, bool *is_last_out,
                   struct error *err)
{
    uint32_t length = 0;
    uint8_t tag = 0;

    if (!take(file, &length, sizeof length, err))
        return false;
    if (length < PLACE_SIZE + STREAM(ABYTES) || length > PACKED_MAX + STREAM(ABYTES))
        return refuse_altered(err);

    uint8_t *sealed = (uint8_t *)buffer_reserve(&file->sealed, length);
    char *packed = buffer_reserve(&file->packed, PACKED_MAX);
    if (!take(file, sealed, length, err))
        return false;
    if (STREAM(pull)(&file->cipher, (uint8_t *)packed, NULL, &tag, sealed, length, NULL, 0) != 0)
        return refuse_altered(err);
    *packed_out = (struct bytes){packed, length - STREAM(ABYTES)};
    *is_last_out = tag == STREAM(TAG_FINAL);
    return true;
}

bool snapshot_next_packed(struct snapshot_file *file, struct snapshot_piece *piece_out,
                          struct error *err)
{
    struct bytes packed = {0};
    bool is_last = false;
    char beyond = 0;

    if (!unseal(file, &packed, &is_last, err))
        return false;

    struct cursor cursor = cursor_over(packed);
    piece_out->part = cursor_little_endian(&cursor, 8);
    piece_out->offset = cursor_little_endian(&cursor, 8);
    piece_out->content = cursor.rest;
    if (is_last != (piece_out->part == PART_END) ||
        (is_last && pread(file->fd, &beyond, 1, (off_t)file->size) != 0))
        return refuse_altered(err);
    return true;
}

bool snapshot_unpack(struct snapshot_file *file, struct snapshot_piece *piece, struct error *err)
{
    char *plain = buffer_reserve(&file->plain, SNAPSHOT_PIECE_MAX);
    size_t size = ZSTD_decompressDCtx(file->decompressor, plain, SNAPSHOT_PIECE_MAX,
                                      piece->content.data, piece->content.size);

    if (ZSTD_isError(size))
        return refuse_altered(err);
    piece->content = (struct bytes){plain, size};
    return true;
}

bool snapshot_next(struct snapshot_file *file, struct snapshot_piece *piece_out, struct error *err)
{
    return snapshot_next_packed(file, piece_out, err) && snapshot_unpack(file, piece_out, err);
}
