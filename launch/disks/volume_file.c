/* A volume's file and its lock. */
#include "launch/disks/volume_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/folder.h"
#include "base/text.h"

bool volume_locate(struct arena *arena, const char *name, const char **path_out, struct error *err)
{
    const char *folder = NULL;

    if (!plan_name_is_valid(name)) {
        error_set(err, ERROR_USAGE, "\"%s\" is no name for a volume", text_printable(name).s);
        return error_help(err, "a volume has a name, not a path: letters, digits, \".\", \"_\" "
                               "and \"-\"");
    }
    if (!home_folder(arena, HOME_STATE, VOLUME_FOLDER, &folder, err))
        return false;
    *path_out = arena_printf(arena, "%s/%s" VOLUME_SUFFIX, folder, name);
    return true;
}

bool volume_is_absent(const char *path)
{
    struct stat status;

    return lstat(path, &status) < 0 && errno == ENOENT;
}

static bool lock_range(int fd, struct flock range, const char *name, struct error *err)
{
    return fcntl(fd, F_OFD_SETLK, &range) == 0 ||
           error_set(err, ERROR_FAILED, "the volume %s is in use", name) ||
           error_help(err, "a volume serves one run and one grant at a time; see `hutch ps`");
}

bool volume_lock(int fd, const char *name, struct error *err)
{
    return lock_range(fd, (struct flock){.l_type = F_WRLCK}, name, err);
}

/* The file is empty, and each name has a byte of it. */
bool volume_lock_name(const char *name, int *fd_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct digest key = digest_of(bytes_of_text(name));
    struct cursor place = cursor_over((struct bytes){(const char *)key.bytes, sizeof key.bytes});
    struct flock range = {F_WRLCK, .l_start = (off_t)cursor_little_endian(&place, 7), .l_len = 1};
    const char *path = NULL;

    if (!home_path(&arena, HOME_STATE, VOLUME_FOLDER ".lock", &path, err))
        return false;
    *fd_out = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (*fd_out >= 0 || error_system(err, "can't write %s", text_printable(path).s)) &&
           lock_range(*fd_out, range, name, err);
}

bool volume_refuse_link(const char *path, const char *name, struct error *err)
{
    struct stat status;

    return lstat(path, &status) < 0 || !S_ISLNK(status.st_mode) ||
           error_set(err, ERROR_INVALID, "the volume %s is a link, at %s", name,
                     text_printable(path).s) ||
           error_help(err, "put the file itself there; to keep volumes on another disk, make the "
                           "folder \"" VOLUME_FOLDER "\" a link");
}
