/* Reads the rest of an open checkpoint. */
#include "launch/snapshot/restore.h"

#include <unistd.h>

#include "launch/snapshot/disk.h"

static bool compare_volumes(const struct disks *disks, struct hasher *hashers, struct error *err)
{
    for (size_t i = 0; i < disks->count; i++) {
        const struct disk *disk = &disks->items[i];
        struct digest then = hasher_finish(&hashers[i]);
        struct digest now = then;

        if (disk->volume && !disk_digest(disk, &now, err))
            return false;
        if (!digest_equal(&then, &now))
            return error_set(err, ERROR_UNTRUSTED, "the volume %s has changed since it was made",
                             disk->volume) ||
                   error_help(err, "a guest that goes on changes its volumes; `hutch checkpoint "
                                   "--stop` ends it in time");
    }
    return true;
}

bool checkpoint_read_guest(struct checkpoint *checkpoint, const struct disks *disks,
                           struct volume_swap *swap, int state, struct error *err)
{
    struct hasher hashers[MACHINE_DISKS_MAX];
    struct snapshot_piece piece = {0};

    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        hashers[i] = hasher_start();
    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err) ||
            (piece.part == PART_MACHINE &&
             !fd_write(state, piece.content.data, piece.content.size, err)))
            return false;

        uint64_t disk = piece.part - PART_DISKS;
        if (disk >= disks->count || !disks->items[disk].volume)
            continue;
        if (!snapshot_unpack(&checkpoint->file, &piece, err) ||
            (swap && !disk_restore(swap->drafts[disk].fd, &piece, err)))
            return false;
        if (!swap)
            disk_hash_piece(&hashers[disk], &piece);
    } while (piece.part != PART_END);
    return swap || compare_volumes(disks, hashers, err);
}

bool checkpoint_read_inputs(struct checkpoint *checkpoint, int disk, struct error *err)
{
    struct snapshot_piece piece = {0};

    do {
        if (!snapshot_next_packed(&checkpoint->file, &piece, err) ||
            (piece.part == PART_DISKS &&
             !(snapshot_unpack(&checkpoint->file, &piece, err) && disk_restore(disk, &piece, err))))
            return false;
    } while (piece.part != PART_END);
    return ftruncate(disk, (off_t)checkpoint->note.first_disk_bytes) == 0 ||
           error_system(err, "can't write the input disk");
}
