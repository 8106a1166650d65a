/* Taking a volume for a run, sharing it, and removing it. */
#include "launch/disks/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/volume_file.h"
#include "launch/disks/volume_format.h"
#include "launch/disks/volume_swap.h"

/* Each try past the first means that the file was replaced between its opening and its locking. */
#define TRIES_MAX 100

bool volume_take(const char *path, const char *name, int *fd_out, struct stat *status_out,
                 struct error *err)
{
    for (unsigned tries = 0; tries < TRIES_MAX; tries++) {
        AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
        struct stat named;

        if (fd < 0 && errno == ENOENT)
            return volume_refuse_link(path, name, err) &&
                   error_set(err, ERROR_MISSING, "there is no volume %s", name);
        if (fd < 0 || fstat(fd, status_out) < 0)
            return error_system(err, "can't open the volume %s", name);
        if (!volume_lock(fd, name, err))
            return false;
        if (stat(path, &named) < 0 || named.st_ino != status_out->st_ino)
            continue;
        if (!volume_swap_recover(path, err))
            return false;
        if (stat(path, &named) == 0 && named.st_ino == status_out->st_ino) {
            *fd_out = take_fd(&fd);
            return true;
        }
    }
    return error_set(err, ERROR_FAILED, "the volume %s is in use", name);
}

/* A run of a release that locks no names may have made it meanwhile. */
static bool make(const char *path, uint64_t size, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};

    return volume_owner_remove(path, err) &&
           draft_open(&draft, path_parent(&arena, path), 0600, err) &&
           volume_format(draft.fd, size, err) &&
           (draft_commit(&draft, path, DRAFT_KEEP, err) || err->system_errno == EEXIST);
}

static bool check_size(const struct volume_request *request, uint64_t found, struct error *err)
{
    struct rlimit file_size;

    if (found > request->size)
        return error_set(err, ERROR_INVALID, "the volume %s has %s, and the grant allows %s",
                         request->name, units_size(found).s, units_size(request->size).s);
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &file_size) < 0 || found <= file_size.rlim_cur ||
           error_system(err, "can't write all of the volume %s", request->name);
}

bool volume_open(const struct volume_request *request, struct disk *disk_out,
                 enum volume_change *change_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int name_lock = -1;
    AUTO_CLOSE int fd = -1;
    const char *name = request->name;
    const char *path = NULL;
    struct volume_owner owner;
    struct stat status;

    if (!volume_locate(&arena, name, &path, err) || !volume_lock_name(name, &name_lock, err))
        return false;

    /* A removal that was killed may have left the owner of an earlier volume of that name. */
    bool is_new = request->may_make && volume_is_absent(path);
    if ((is_new && !make(path, request->size, err)) ||
        !volume_take(path, name, &fd, &status, err) ||
        !volume_owner_read(&arena, path, &owner, err) ||
        !volume_owner_admit(&owner, request->user, name, err) ||
        !check_size(request, (uint64_t)status.st_size, err))
        return false;

    bool is_claimed = !owner.name && !owner.is_shared;
    if (is_claimed && !volume_owner_write(path, &request->user->as_owner, err))
        return false;
    *change_out = is_new ? VOLUME_MADE : (is_claimed ? VOLUME_CLAIMED : VOLUME_UNCHANGED);
    *disk_out = (struct disk){take_fd(&fd), (uint64_t)status.st_size, .volume = name};
    return true;
}

bool volume_share(const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int name_lock = -1;
    const char *path = NULL;
    struct volume_owner owner;

    if (!volume_locate(&arena, name, &path, err) || !volume_lock_name(name, &name_lock, err))
        return false;
    if (!file_exists(path))
        return error_set(err, ERROR_MISSING, "there is no volume %s", name);
    if (!volume_owner_read(&arena, path, &owner, err))
        return false;
    owner.is_shared = true;
    return volume_owner_write(path, &owner, err);
}

/* The owner goes last, so that a kill leaves no data for the next image to claim. */
bool volume_remove(const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int name_lock = -1;
    AUTO_CLOSE int fd = -1;
    const char *path = NULL;
    struct stat status;

    return volume_locate(&arena, name, &path, err) && volume_refuse_link(path, name, err) &&
           volume_lock_name(name, &name_lock, err) &&
           (!volume_is_absent(path) || volume_owner_remove(path, err)) &&
           volume_take(path, name, &fd, &status, err) &&
           (unlink(path) == 0 || error_system(err, "can't remove the volume %s", name)) &&
           path_sync_name(path, err) && volume_owner_remove(path, err);
}

bool volume_list(struct arena *arena, struct strings *names_out, struct error *err)
{
    struct strings files = {0};
    const char *folder = NULL;

    *names_out = (struct strings){0};
    if (!home_path(arena, HOME_STATE, VOLUME_FOLDER, &folder, err) ||
        (folder_exists(folder) && !folder_list(arena, folder, &files, err)))
        return false;
    LIST_EACH (file, &files)
        if (text_ends_with(*file, VOLUME_SUFFIX))
            *list_push(arena, names_out) =
                arena_copy(arena, *file, strlen(*file) - strlen(VOLUME_SUFFIX));
    return true;
}
