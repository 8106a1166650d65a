/*
 * Finds the new, ignored paths to which something was moved. They stay behind like a build's
 * products, so the host would apply only the deletion. Nothing is read unless a file was deleted.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "guest/init.h"

/* As deep as a path that the host takes can be. */
#define DEPTH_MAX (WIRE_PATH_MAX / 2)

/* FNV-1a. A guest that makes two contents collide misleads only itself. */
#define HASH_START 0xcbf29ce484222325
#define HASH_FACTOR 0x100000001b3

struct noted_path {
    char *path;
    enum moves_role role;
    uint64_t size, hash; /* the hash is 0 until a content of this size is looked for */
};

/* Once they are sorted, the ignored ones come last. */
static struct {
    struct noted_path *items;
    size_t count, capacity, contents;
    bool has_deleted, is_incomplete;
} noted;

void moves_note(enum moves_role role, const char *path, uint64_t size)
{
    if (noted.count == noted.capacity) {
        struct noted_path *more = reallocarray(noted.items, 2 * noted.count + 16, sizeof *more);

        noted.items = more ? more : noted.items;
        noted.capacity = more ? 2 * noted.count + 16 : noted.capacity;
    }
    char *copy = noted.count < noted.capacity ? strdup(path) : NULL;

    noted.has_deleted |= role == MOVES_DELETED;
    noted.is_incomplete |= !copy;
    if (!copy)
        return;
    noted.contents += role != MOVES_IGNORED;
    noted.items[noted.count++] =
        (struct noted_path){copy, role, role == MOVES_IGNORED ? UINT64_MAX : size, 0};
}

static uint64_t mix(uint64_t hash, const char *bytes, ssize_t count)
{
    for (ssize_t i = 0; i < count; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * HASH_FACTOR;
    return hash;
}

/* Of a file's content, or of a link's target. */
static uint64_t hash_of(int folder, const char *path)
{
    static char piece[32 * 1024];
    uint64_t hash = HASH_START;
    int fd = openat(folder, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return mix(~hash, piece, readlinkat(folder, path, piece, sizeof piece));
    for (ssize_t count = 0; (count = read(fd, piece, sizeof piece)) > 0;)
        hash = mix(hash, piece, count);
    close(fd);
    return hash;
}

/* Of equal contents, one that comes back is first. */
static int compare_noted(const void *left, const void *right)
{
    const struct noted_path *a = left, *b = right;

    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (int)a->role - (int)b->role;
}

static size_t first_from(uint64_t size, uint64_t hash)
{
    size_t low = 0, high = noted.contents;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (compare_noted(&noted.items[middle], &(struct noted_path){NULL, 0, size, hash}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The noted path that holds or held the same as NAME; or NULL. */
static const struct noted_path *find_same(const struct workspace_layers *layers, int folder,
                                          const char *name, uint64_t size)
{
    size_t first = first_from(size, 0), end = first_from(size + 1, 0);

    if (first == end)
        return NULL;
    if (noted.items[first].hash == 0) {
        for (struct noted_path *at = noted.items + first; at < noted.items + end; at++)
            at->hash = hash_of(at->role == MOVES_SENT ? layers->merged : layers->lower, at->path);
        qsort(noted.items + first, end - first, sizeof *noted.items, compare_noted);
    }
    uint64_t hash = hash_of(folder, name);
    size_t found = first_from(size, hash);
    return found < end && noted.items[found].hash == hash ? &noted.items[found] : NULL;
}

/* The overlay marks what began in the copy that went in, even if it was edited since. */
static bool has_mark(int folder, const char *name, const char *mark)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", folder, name);
    return lgetxattr(path, mark, NULL, 0) >= 0;
}

/* As "a.py.bak" or "a.py~" beside "a.py". */
static bool is_backup(int folder, const char *name)
{
    static char original[PATH_MAX];
    const char *end = name[strlen(name) - 1] == '~' ? strrchr(name, '~') : strrchr(name, '.');
    struct stat status;

    snprintf(original, sizeof original, "%.*s", end ? (int)(end - name) : 0, name);
    return fstatat(folder, original, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
}

/* A move keeps a file's time even if it has to copy, and a build's copy mostly has a new one. */
static bool is_moved(const struct workspace_layers *layers, int folder, const char *name,
                     const struct stat *status)
{
    const struct noted_path *same =
        status->st_size ? find_same(layers, folder, name, (uint64_t)status->st_size) : NULL;
    struct stat deleted;

    if (same && same->role != MOVES_DELETED)
        return false;
    if (same && fstatat(layers->lower, same->path, &deleted, AT_SYMLINK_NOFOLLOW) == 0 &&
        deleted.st_mtime == status->st_mtime)
        return true;
    return has_mark(folder, name, "trusted.overlay.origin") && !is_backup(folder, name);
}

/* FOLDER is in the upper layer. */
static bool holds_moved(const struct workspace_layers *layers, int folder, const char *name,
                        unsigned depth)
{
    struct stat status;

    /* What is not there came along from the lower layer, when a folder above it was renamed. */
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && depth == 0;
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        return is_moved(layers, folder, name, &status);
    if (!S_ISDIR(status.st_mode) || depth == DEPTH_MAX)
        return false;

    bool is_found = has_mark(folder, name, "trusted.overlay.redirect");
    DIR *inner = fdopendir(openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    for (const struct dirent *item = NULL; inner && !is_found && (item = readdir(inner));)
        is_found = strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0 &&
                   holds_moved(layers, dirfd(inner), item->d_name, depth + 1);
    if (inner)
        closedir(inner);
    return is_found;
}

static void send_path(unsigned grant, enum wire_entry_kind kind, const char *path)
{
    port_send(WIRE_ENTRY, grant, &(struct wire_entry){0, kind, 0}, sizeof(struct wire_entry), path);
}

void moves_send(const struct workspace_layers *layers)
{
    if (noted.has_deleted && noted.is_incomplete) {
        send_path(layers->grant, WIRE_ENTRY_TOO_LARGE, "");
    } else if (noted.has_deleted) {
        qsort(noted.items, noted.count, sizeof *noted.items, compare_noted);
        for (size_t i = noted.contents; i < noted.count; i++)
            if (holds_moved(layers, layers->upper, noted.items[i].path, 0))
                send_path(layers->grant, WIRE_ENTRY_MOVED, noted.items[i].path);
    }
    for (size_t i = 0; i < noted.count; i++)
        free(noted.items[i].path);
    free(noted.items);
    memset(&noted, 0, sizeof noted);
}
