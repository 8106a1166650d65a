/* Reads the rest of an open checkpoint. */
#include "launch/snapshot/restore.h"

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

bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                           struct volume_swap *swap, int state, bool unpacks, struct error *err)
{
    struct snapshot_piece piece = {0};

    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err) ||
            (piece.part == PART_MACHINE &&
             ((unpacks && !snapshot_unpack(&checkpoint->file, &piece, err)) ||
              !fd_write(state, piece.content.data, piece.content.size, err))))
            return false;

        uint64_t disk = piece.part - PART_DISKS;
        if (swap && disk < disks->count && disk_is_writable(&disks->items[disk]) &&
            !(snapshot_unpack(&checkpoint->file, &piece, err) &&
              disk_restore(swap->drafts[disk].fd, &piece, err)))
            return false;
    } while (piece.part != PART_END);
    return true;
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
