/* A volume's file and its lock. */
#include "launch/disks/volume_file.h"

#include <fcntl.h>
#include <sys/stat.h>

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

bool volume_lock(int fd, const char *name, struct error *err)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           error_set(err, ERROR_FAILED, "the volume %s is in use", name) ||
           error_help(err, "a volume serves one run and one grant at a time; see `hutch ps`");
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
