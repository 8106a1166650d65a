/* Taking a volume for a run, or to remove it. */
#include "launch/disks/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "launch/disks/volume_file.h"
#include "launch/disks/volume_format.h"
#include "launch/disks/volume_swap.h"

/* Each try past the first means that the file was replaced between its opening and its locking. */
#define TRIES_MAX 100

static bool take(const char *path, const char *name, int *fd_out, struct stat *status_out,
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

bool volume_open(const char *name, uint64_t size, bool may_make, struct disk *disk_out,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    const char *path = NULL;
    struct rlimit file_size;
    struct stat status;

    if (!volume_locate(&arena, name, &path, err) ||
        (may_make && !file_exists(path) && !volume_format(path, size, err)) ||
        !take(path, name, &fd, &status, err))
        return false;

    uint64_t found = (uint64_t)status.st_size;
    if (found > size)
        return error_set(err, ERROR_INVALID, "the volume %s has %s, and the grant allows %s", name,
                         units_size(found).s, units_size(size).s);
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && found > file_size.rlim_cur)
        return error_system(err, "can't write all of the volume %s", name);
    *disk_out = (struct disk){take_fd(&fd), found, name};
    return true;
}

bool volume_remove(const char *name, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    const char *path = NULL;
    struct stat status;

    return volume_locate(&arena, name, &path, err) && volume_refuse_link(path, name, err) &&
           take(path, name, &fd, &status, err) &&
           (unlink(path) == 0 || error_system(err, "can't remove the volume %s", name));
}
