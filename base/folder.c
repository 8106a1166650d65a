/* Folders and paths on the host, and where hutch keeps its own. */
#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

DEFINE_CLEANUP(DIR *, closedir)

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/' || text_equal(folder, "."))
        return arena_text(arena, name);
    return arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

char *path_parent(struct arena *arena, const char *path)
{
    return arena_text(arena, dirname(arena_text(arena, path)));
}

bool path_is_within(const char *path, const char *folder)
{
    return text_equal(folder, "/") ||
           (text_starts_with(path, folder) && strchr("/", path[strlen(folder)]));
}

bool folder_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool make(const char *path, mode_t mode, bool syncs, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (folder_exists(path))
        return true;
    const char *parent = path_parent(&arena, path);
    if (!text_equal(parent, path) && !make(parent, mode, syncs, err))
        return false;
    if (mkdir(path, mode) < 0 && !(errno == EEXIST && folder_exists(path)))
        return error_system(err, "can't make the folder %s", text_printable(path).s);
    /* A folder that may be written and not read, as a drop box, can't be synced. */
    return !syncs || path_sync_name(path, err) || err->system_errno == EACCES;
}

bool folder_make(const char *path, mode_t mode, struct error *err)
{
    return make(path, mode, true, err);
}

bool folder_make_passing(const char *path, mode_t mode, struct error *err)
{
    return make(path, mode, false, err);
}

bool folder_list_at(struct arena *arena, int parent, const char *path, struct strings *names_out)
{
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(auto_closedir) DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    *names_out = (struct strings){0};
    if (!folder)
        return false;
    for (const struct dirent *entry = NULL; (errno = 0, entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            *list_push(arena, names_out) = arena_text(arena, entry->d_name);
    return errno == 0;
}

bool folder_list(struct arena *arena, const char *path, struct strings *names_out,
                 struct error *err)
{
    if (!folder_list_at(arena, AT_FDCWD, path, names_out))
        return error_system(err, "can't list %s", text_printable(path).s);
    strings_sort_unique(names_out);
    return true;
}

bool folder_sync(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: its file system can't sync a folder. */
    return (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
           error_system(err, "can't sync %s", text_printable(path).s);
}

bool path_sync_name(const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return folder_sync(path_parent(&arena, path), err);
}

static const struct {
    const char *variable, *fallback;
} homes[] = {
    [HOME_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
    [HOME_CACHE] = {"XDG_CACHE_HOME", ".cache"},
    [HOME_STATE] = {"XDG_STATE_HOME", ".local/state"},
};

const char *home_default(struct arena *arena, enum home home, const char *user_home)
{
    return arena_printf(arena, "%s/hutch", path_join(arena, user_home, homes[home].fallback));
}

bool home_path(struct arena *arena, enum home home, const char *name, const char **path_out,
               struct error *err)
{
    const char *base = getenv(homes[home].variable);

    /* The XDG specification says to ignore a relative path. */
    if (!base || base[0] != '/') {
        const char *user_home = getenv("HOME");
        if (!user_home || user_home[0] != '/') {
            const struct passwd *user = getpwuid(geteuid());
            if (!user)
                return error_set(err, ERROR_FAILED, "there is no home folder: set HOME or %s",
                                 homes[home].variable);
            user_home = user->pw_dir;
        }
        base = path_join(arena, user_home, homes[home].fallback);
    }
    *path_out = arena_printf(arena, "%s/hutch%s%s", base, *name ? "/" : "", name);
    return true;
}

bool home_folder(struct arena *arena, enum home home, const char *name, const char **path_out,
                 struct error *err)
{
    return home_path(arena, home, name, path_out, err) && folder_make(*path_out, 0700, err);
}

static bool remove_at(int parent, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names;

    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR || (faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS) < 0 &&
                            fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) < 0))
        return errno == ENOENT;
    AUTO_CLOSE int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || !folder_list_at(&arena, folder, ".", &names))
        return errno == ENOENT;
    LIST_EACH (child, &names)
        if (!remove_at(folder, *child))
            return false;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT;
}

bool folder_remove(const char *path, struct error *err)
{
    return remove_at(AT_FDCWD, path) ||
           error_system(err, "can't remove %s", text_printable(path).s);
}

bool folder_remove_synced(const char *path, struct error *err)
{
    return folder_remove(path, err) && (path_sync_name(path, err) || err->system_errno == ENOENT);
}
