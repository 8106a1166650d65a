/* A guest's disk as pieces of a snapshot. */
#include "launch/snapshot/disk.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/snapshot/pour.h"

/* Small enough that a restored disk stays about as sparse as it was. */
#define PIECE_SIZE (128 * KIB)

struct walk {
    int fd;
    uint64_t part, size, next;
};

static void walk_close(struct walk *walk)
{
    fd_close(&walk->fd);
}

/* A pour_source. Pieces are aligned, so they don't depend on where holes lie. */
static bool walk_next(void *context, char *data, struct vault_piece *piece_out, struct error *err)
{
    struct walk *walk = context;

    *piece_out = (struct vault_piece){0};
    while (walk->next < walk->size) {
        off_t found = lseek(walk->fd, (off_t)walk->next, SEEK_DATA);
        if (found < 0)
            return errno == ENXIO || error_system(err, "can't read a disk");

        uint64_t offset = (uint64_t)found - (uint64_t)found % PIECE_SIZE;
        size_t size = SMALLER(walk->size - offset, PIECE_SIZE);
        walk->next = offset + size;
        if (!fd_read_at(walk->fd, data, size, offset, err))
            return error_wrap(err, "reading a disk");
        if (data[0] != 0 || memcmp(data, data + 1, size - 1) != 0) {
            *piece_out = (struct vault_piece){walk->part, offset, {data, size}};
            break;
        }
    }
    return true;
}

bool disk_save(const char *path, uint64_t part, struct vault *vault, uint64_t size_max,
               struct error *err)
{
    CLEANUP(walk_close) struct walk walk = {.fd = -1, .part = part};

    return file_open(path, &walk.fd, &walk.size, err) &&
           pour(walk_next, &walk, vault, size_max, err);
}

bool disk_restore(int fd, const struct vault_piece *piece, struct error *err)
{
    if (lseek(fd, (off_t)piece->offset, SEEK_SET) < 0)
        return error_system(err, "can't write a disk");
    return fd_write(fd, piece->content.data, piece->content.size, err);
}

void disk_hash_piece(struct hasher *hasher, const struct vault_piece *piece)
{
    hasher_add(hasher, &piece->offset, sizeof piece->offset);
    hasher_add(hasher, piece->content.data, piece->content.size);
}

bool disk_digest(const char *path, struct digest *digest_out, struct error *err)
{
    CLEANUP(walk_close) struct walk walk = {.fd = -1};
    AUTO_BUFFER struct buffer room = {0};
    struct hasher hasher = hasher_start();
    struct vault_piece piece;

    if (!file_open(path, &walk.fd, &walk.size, err))
        return false;
    while (walk_next(&walk, buffer_reserve(&room, PIECE_SIZE), &piece, err)) {
        if (piece.content.size == 0) {
            *digest_out = hasher_finish(&hasher);
            return true;
        }
        disk_hash_piece(&hasher, &piece);
    }
    return false;
}
