/* A guest's disk as pieces of a snapshot. */
#include "launch/snapshot/disk.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/snapshot/compress.h"

/* Small enough that a restored disk stays about as sparse as it was. */
#define PIECE_SIZE (128 * KIB)

struct disk_walk {
    int fd;
    uint64_t part, size, next;
};

/* A piece_source. Pieces are aligned, so they don't depend on where holes lie. */
static bool walk_next(void *context, char *data, struct snapshot_piece *piece_out,
                      struct error *err)
{
    struct disk_walk *walk = context;

    *piece_out = (struct snapshot_piece){0};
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
            *piece_out = (struct snapshot_piece){walk->part, offset, {data, size}};
            break;
        }
    }
    return true;
}

bool disk_save(const struct disk *disk, uint64_t part, struct snapshot_file *file,
               uint64_t size_max, struct error *err)
{
    struct disk_walk walk = {disk->fd, part, disk->size, 0};

    return snapshot_fill(walk_next, &walk, file, size_max, err);
}

bool disk_restore(int fd, const struct snapshot_piece *piece, struct error *err)
{
    if (lseek(fd, (off_t)piece->offset, SEEK_SET) < 0)
        return error_system(err, "can't write a disk");
    return fd_write(fd, piece->content.data, piece->content.size, err);
}

void disk_hash_piece(struct hasher *hasher, const struct snapshot_piece *piece)
{
    hasher_add(hasher, &piece->offset, sizeof piece->offset);
    hasher_add(hasher, piece->content.data, piece->content.size);
}

bool disk_digest(const struct disk *disk, struct digest *digest_out, struct error *err)
{
    struct disk_walk walk = {disk->fd, 0, disk->size, 0};
    AUTO_BUFFER struct buffer room = {0};
    struct hasher hasher = hasher_start();
    struct snapshot_piece piece;

    while (walk_next(&walk, buffer_reserve(&room, PIECE_SIZE), &piece, err)) {
        if (piece.content.size == 0) {
            *digest_out = hasher_finish(&hasher);
            return true;
        }
        disk_hash_piece(&hasher, &piece);
    }
    return false;
}
