/* Volumes that are made whole before they get a name. */
#include "launch/disks/volume_copy.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "launch/disks/input_content.h"
#include "launch/disks/volume_file.h"
#include "launch/disks/volume_format.h"

static bool locate_new(struct arena *arena, const char *name, const char **path_out,
                       struct error *err)
{
    return volume_locate(arena, name, path_out, err) &&
           (volume_is_absent(*path_out) ||
            error_set(err, ERROR_INVALID, "the volume %s exists already", name) ||
            error_help(err, "choose another name, or first run `hutch volume remove %s`", name));
}

bool volume_check_new(const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;

    return locate_new(&arena, name, &path, err);
}

static bool open_draft(struct draft *draft, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = NULL;

    return home_folder(&arena, HOME_STATE, VOLUME_FOLDER, &folder, err) &&
           draft_open(draft, folder, 0600, err);
}

bool volume_draft_new(uint64_t size, struct draft *draft, struct error *err)
{
    return open_draft(draft, err) && volume_format(draft->fd, size, err);
}

static bool copy_disk(int from, off_t size, int to, struct error *err)
{
    if (ioctl(to, FICLONE, from) == 0)
        return true;
    return (ftruncate(to, size) == 0 || error_system(err, "can't make a disk")) &&
           input_content_copy(from, bytes_of_text(""), (uint64_t)size, to, err);
}

bool volume_copy_privately(const struct disk *disk, struct disk *copy_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};
    const char *folder = NULL;

    if (!home_folder(&arena, HOME_STATE, MACHINE_NAMELESS_FOLDER, &folder, err) ||
        !draft_open(&draft, folder, 0600, err) ||
        !copy_disk(disk->fd, (off_t)disk->size, draft.fd, err))
        return error_wrap(err, "copying %s%s", disk->volume ? "the volume " : "the workspace",
                          disk->volume ? disk->volume : "");
    *copy_out = (struct disk){take_fd(&draft.fd), disk->size, disk->volume, true};
    return true;
}

bool volume_draft_copy(struct arena *arena, const char *name, struct draft *draft,
                       struct volume_owner *owner_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    const char *path = NULL;
    struct stat status;

    return volume_locate(arena, name, &path, err) && volume_take(path, name, &fd, &status, err) &&
           volume_owner_read(arena, path, owner_out, err) && open_draft(draft, err) &&
           (copy_disk(fd, status.st_size, draft->fd, err) ||
            error_wrap(err, "copying the volume %s", name));
}

/* The owner goes first, so that a kill leaves no data for another image to claim. */
bool volume_draft_commit(struct draft *draft, const char *name, const struct volume_owner *owner,
                         struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int name_lock = -1;
    const char *path = NULL;

    return volume_lock_name(name, &name_lock, err) && locate_new(&arena, name, &path, err) &&
           (owner->name || owner->is_shared ? volume_owner_write(path, owner, err)
                                            : volume_owner_remove(path, err)) &&
           draft_commit(draft, path, DRAFT_KEEP, err);
}
