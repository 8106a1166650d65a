/* Telling what hutch wrote in a checkout from the user's own files. */
#include "builder/local/leftovers.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/project/glob.h"
#include "verify/image_writer.h"

#define TAR_BLOCK 512
#define TAR_MAGIC_OFFSET 257

static void add_identity(struct arena *arena, struct file_identities *all,
                         const struct stat *status)
{
    *list_push(arena, all) = (struct file_identity){status->st_dev, status->st_ino};
}

static bool has_identity(const struct file_identities *all, const struct stat *status)
{
    LIST_EACH (each, all)
        if (each->device == status->st_dev && each->inode == status->st_ino)
            return true;
    return false;
}

void leftovers_add(struct arena *arena, struct leftovers *leftovers, const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        add_identity(arena, &leftovers->named, &status);
    if (lstat(path, &status) == 0)
        add_identity(arena, &leftovers->named, &status);

    const char *folder = path_parent(arena, path);
    while (strlen(folder) > 1 && !folder_exists(folder))
        folder = path_parent(arena, folder);
    if (stat(folder, &status) == 0)
        add_identity(arena, &leftovers->destinations, &status);
}

bool leftovers_match_name(const char *relative)
{
    static const char *names[] = {".hutch-*", "*.hutch.tar.zst"};
    static const struct strings patterns = {names, COUNT_OF(names), COUNT_OF(names)};

    return glob_excludes(&patterns, relative);
}

static bool is_sources_bundle(const char *path)
{
    AUTO_CLOSE int fd = -1;
    char header[TAR_BLOCK + 1] = "";
    struct error ignored;
    uint64_t size = 0;

    return file_open(path, &fd, &size, &ignored) &&
           fd_read_at(fd, header, TAR_BLOCK, 0, &ignored) &&
           text_equal(header, SOURCES_HEADER_NAME) &&
           text_starts_with(header + TAR_MAGIC_OFFSET, "ustar");
}

static bool is_leftover_folder(const struct leftovers *leftovers, const char *path,
                               const struct stat *status)
{
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    struct strings names;

    if (file_exists(path_join(&arena, path, "oci-layout")) &&
        image_check_replaceable(path, &ignored))
        return true;
    if (!folder_list(&arena, path, &names, &ignored))
        return false;
    LIST_EACH (name, &names)
        if (!leftovers_match_name(*name) &&
            !leftovers_include(leftovers, path_join(&arena, path, *name)))
            return false;
    return names.count > 0 || has_identity(&leftovers->destinations, status);
}

bool leftovers_include(const struct leftovers *leftovers, const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return false;
    if (has_identity(&leftovers->named, &status))
        return true;
    if (S_ISDIR(status.st_mode))
        return is_leftover_folder(leftovers, path, &status);
    return S_ISREG(status.st_mode) && status.st_size % TAR_BLOCK == 0 && is_sources_bundle(path);
}
