/* Reads the rest of an open checkpoint. */
#include "launch/snapshot/restore.h"

#include <string.h>
#include <unistd.h>

#include "launch/snapshot/disk.h"

bool checkpoint_read_digests(struct checkpoint *checkpoint, size_t first,
                             struct digest digests_out[MACHINE_DISKS_MAX], struct error *err)
{
    struct hasher hashers[MACHINE_DISKS_MAX];
    struct snapshot_piece piece = {0};

    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        hashers[i] = hasher_start();
    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err))
            return false;

        uint64_t disk = piece.part - PART_DISKS;
        if (disk < first || disk >= MACHINE_DISKS_MAX)
            continue;
        if (!snapshot_unpack(&checkpoint->file, &piece, err))
            return false;
        disk_hash_piece(&hashers[disk], &piece);
    } while (piece.part != PART_END);
    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        digests_out[i] = hasher_finish(&hashers[i]);
    return true;
}

/* With no content, this finds out whether the file ends there. */
static bool compare(int state, struct snapshot_piece piece, struct buffer *room, struct error *err)
{
    size_t size = piece.content.size;
    char *found = buffer_reserve(room, SNAPSHOT_PIECE_MAX);

    return (pread(state, found, LARGER(size, 1), (off_t)piece.offset) == (ssize_t)size &&
            (size == 0 || memcmp(found, piece.content.data, size) == 0)) ||
           error_set(err, ERROR_UNTRUSTED, "another run's memory is not this checkpoint's");
}

static bool use_state(struct snapshot_file *file, struct snapshot_piece *piece, enum state_use use,
                      int state, struct buffer *room, struct error *err)
{
    if (use == STATE_IS_SKIPPED)
        return true;
    if (use != STATE_IS_APPENDED && !snapshot_unpack(file, piece, err))
        return false;
    return use == STATE_IS_COMPARED
               ? compare(state, *piece, room, err)
               : fd_write(state, piece->content.data, piece->content.size, err);
}

bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                           struct volume_swap *swap, enum state_use use, int state,
                           struct error *err)
{
    AUTO_BUFFER struct buffer room = {0};
    struct snapshot_piece piece = {0};
    uint64_t end = 0;

    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err) ||
            (piece.part == PART_MACHINE &&
             !use_state(&checkpoint->file, &piece, use, state, &room, err)))
            return false;
        end = piece.part == PART_MACHINE ? piece.offset + piece.content.size : end;

        uint64_t disk = piece.part - PART_DISKS;
        if (swap && disk < disks->count && disk_is_writable(&disks->items[disk]) &&
            !(snapshot_unpack(&checkpoint->file, &piece, err) &&
              disk_restore(swap->drafts[disk].fd, &piece, err)))
            return false;
    } while (piece.part != PART_END);
    return use != STATE_IS_COMPARED ||
           compare(state, (struct snapshot_piece){.offset = end}, &room, err);
}

bool checkpoint_read_nameless(struct checkpoint *checkpoint, int inputs, int workspace,
                              struct error *err)
{
    struct snapshot_piece piece = {0};

    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err))
            return false;

        int disk =
            piece.part == PART_DISKS ? inputs : (piece.part == PART_DISKS + 1 ? workspace : -1);
        if (disk >= 0 &&
            !(snapshot_unpack(&checkpoint->file, &piece, err) && disk_restore(disk, &piece, err)))
            return false;
    } while (piece.part != PART_END);
    return ftruncate(inputs, (off_t)checkpoint->note.first_disk_bytes) == 0 ||
           error_system(err, "can't write the input disk");
}
