/* Leases on entries that are used while `hutch gc` runs. */
#include "builder/store/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

bool lease_take(const char *path, int operation, int *fd_out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat held;
    struct stat named;

    if (fd < 0 || flock(fd, operation | LOCK_NB) < 0 || fstat(fd, &held) < 0 ||
        lstat(path, &named) < 0)
        return false;
    if (held.st_ino != named.st_ino) {
        errno = ENOENT;
        return false;
    }
    *fd_out = take_fd(&fd);
    return true;
}
