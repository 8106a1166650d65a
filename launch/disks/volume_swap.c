/* Replaces the files of all of a run's volumes, or of none. */
#include "launch/disks/volume_swap.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/volume_file.h"

/* Names of the folder, before its random part. No volume's name starts with a dot. */
#define UNDECIDED ".undecided-1-"
#define DECIDED ".decided-1-"

static bool has_name(const struct disk *disk)
{
    return disk->volume && !disk->is_private;
}

void volume_swap_discard(struct volume_swap *swap)
{
    for (size_t i = 0; i < MACHINE_DISKS_MAX; i++)
        draft_discard(&swap->drafts[i]);
    swap->is_decided = false;
}

static bool begin_private(struct arena *arena, const struct disk *disk, struct draft *draft,
                          struct error *err)
{
    const char *folder = NULL;

    return home_folder(arena, HOME_STATE, MACHINE_NAMELESS_FOLDER, &folder, err) &&
           draft_open(draft, folder, 0600, err) &&
           (ftruncate(draft->fd, (off_t)disk->size) == 0 ||
            error_system(err, "can't restore a disk"));
}

bool volume_swap_begin(const struct disks *disks, struct volume_swap *swap, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < disks->count; i++) {
        const struct disk *disk = &disks->items[i];
        struct draft *draft = &swap->drafts[i];
        const char *path = NULL;

        if (disk->is_private && !begin_private(&arena, disk, draft, err))
            return false;
        if (!has_name(disk))
            continue;
        if (!volume_locate(&arena, disk->volume, &path, err) ||
            !volume_refuse_link(path, disk->volume, err) ||
            !draft_open(draft, path_parent(&arena, path), 0600, err) ||
            !volume_lock(draft->fd, disk->volume, err))
            return false;
        if (ftruncate(draft->fd, (off_t)disk->size) < 0)
            return error_system(err, "can't restore the volume %s", disk->volume);
    }
    return true;
}

static const char *file_in(struct arena *arena, const char *folder, const struct disk *disk)
{
    return arena_printf(arena, "%s/%s" VOLUME_SUFFIX, folder, disk->volume);
}

static bool gather(struct arena *arena, struct volume_swap *swap, const struct disks *disks,
                   const char *folder, struct error *err)
{
    if (!folder_make_passing(folder, 0700, err))
        return false;
    for (size_t i = 0; i < disks->count; i++)
        if (has_name(&disks->items[i]) &&
            !draft_commit(&swap->drafts[i], file_in(arena, folder, &disks->items[i]), DRAFT_KEEP,
                          err))
            return false;
    return true;
}

static bool move(const char *from, const char *to, struct error *err)
{
    return (rename(from, to) == 0 || error_system(err, "can't write %s", text_printable(to).s)) &&
           path_sync_name(to, err);
}

static bool place(struct arena *arena, struct volume_swap *swap, struct disks *disks,
                  const char *decided, struct error *err)
{
    const char *volumes = path_parent(arena, decided);

    for (size_t i = 0; i < disks->count; i++) {
        struct disk *disk = &disks->items[i];

        if (!has_name(disk))
            continue;
        if (!move(file_in(arena, decided, disk), file_in(arena, volumes, disk), err))
            return false;
        fd_close(&disk->fd);
        disk->fd = take_fd(&swap->drafts[i].fd);
    }
    return folder_remove_synced(decided, err);
}

static bool swap_volumes(struct volume_swap *swap, struct disks *disks, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *volumes = NULL;
    struct error ignored;

    if (disks->count == 0 || !has_name(&disks->items[disks->count - 1]))
        return true;
    if (!home_folder(&arena, HOME_STATE, VOLUME_FOLDER, &volumes, err))
        return false;

    const char *tag = arena_printf(&arena, "%08x%08x", arc4random(), arc4random());
    const char *undecided = arena_printf(&arena, "%s/" UNDECIDED "%s", volumes, tag);
    const char *decided = arena_printf(&arena, "%s/" DECIDED "%s", volumes, tag);
    bool is_moved = gather(&arena, swap, disks, undecided, err) && move(undecided, decided, err);

    swap->is_decided = is_moved || folder_exists(decided);
    if (!swap->is_decided && !folder_remove(undecided, &ignored))
        error_record_help(err, "the next use of each volume removes what is left");
    return is_moved && place(&arena, swap, disks, decided, err);
}

bool volume_swap_commit(struct volume_swap *swap, struct disks *disks, struct error *err)
{
    if (!swap_volumes(swap, disks, err))
        return false;
    for (size_t i = 0; i < disks->count; i++) {
        if (!disks->items[i].is_private)
            continue;
        fd_close(&disks->items[i].fd);
        disks->items[i].fd = take_fd(&swap->drafts[i].fd);
    }
    return true;
}

bool volume_swap_recover(const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *volumes = path_parent(&arena, path);
    struct strings names;

    if (!folder_list(&arena, volumes, &names, err))
        return false;
    LIST_EACH (name, &names) {
        const char *folder = path_join(&arena, volumes, *name);
        const char *file = path_join(&arena, folder, strrchr(path, '/') + 1);
        bool is_decided = text_starts_with(*name, DECIDED);

        if ((!is_decided && !text_starts_with(*name, UNDECIDED)) || !file_exists(file))
            continue;
        if (!(is_decided ? move(file, path, err) : folder_remove(file, err)))
            return error_wrap(err, "finishing a rollback that was interrupted");
        rmdir(folder);
    }
    return true;
}
