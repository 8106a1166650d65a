/*
 * Reports how the workspace differs from the copy that went in. The upper layer names all that was
 * written to, so the rest of the tree is never read. The application may still be running.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "guest/ignore.h"
#include "guest/init.h"

/* A kernel that is built in its tree leaves fewer. */
#define IGNORED_MAX 50000

static struct {
    const struct workspace_layers *layers;
    char path[WIRE_PATH_MAX + NAME_MAX + 2]; /* of the entry in hand */
    size_t announced; /* the host knows the folders that end within this much of it */
    uint64_t room;
    size_t message_room;
    size_t ignored; /* how many new paths have stayed behind */
} report;

/* One folder in each layer, or -1. With no upper one, any of its names may have changed. */
struct layered_folder {
    int merged, upper, lower;
    bool is_ignored;
};

struct name_list {
    char **items;
    size_t count, capacity;
};

static bool add_name(struct name_list *names, const char *name)
{
    if (names->count == names->capacity) {
        char **more = reallocarray(names->items, 2 * names->count + 16, sizeof *more);

        if (!more)
            return false;
        *names = (struct name_list){more, names->count, 2 * names->count + 16};
    }
    return (names->items[names->count] = strdup(name)) && ++names->count;
}

static bool add_names(struct name_list *names, int fd)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(openat(fd, ".", O_RDONLY | O_CLOEXEC));
    const struct dirent *item = NULL;

    if (!folder)
        return fd < 0;
    while ((errno = 0, item = readdir(folder)))
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0 &&
            !add_name(names, item->d_name))
            break;
    bool is_whole = !item && errno == 0;
    closedir(folder);
    return is_whole;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void send_header(enum wire_entry_kind kind, uint64_t size)
{
    struct wire_entry entry = {size, kind, 0};

    port_send(WIRE_ENTRY, report.layers->grant, &entry, sizeof entry, report.path);
}

/* The folders above come first, and only if something in them does. */
static void announce(enum wire_entry_kind kind, uint64_t size)
{
    for (char *slash = report.path + report.announced;
         *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        send_header(WIRE_ENTRY_FOLDER, 0);
        *slash = '/';
    }
    report.announced = strlen(report.path);
    report.room -= size;
    send_header(kind, size);
}

static void send_link(int folder, const char *name)
{
    static char target[WIRE_LINK_MAX];
    ssize_t size = readlinkat(folder, name, target, sizeof target - 1);

    if (size <= 0 || (uint64_t)size > report.room) {
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
        return;
    }
    announce(WIRE_ENTRY_LINK, (uint64_t)size);
    port_send(WIRE_CONTENT, report.layers->grant, target, (size_t)size, NULL);
}

/* A file that can't be read to its end is filled up with zeros, and named as lost. */
static void send_content(int fd, uint64_t size)
{
    static const char zeros[WIRE_PAGE];
    ssize_t count = 0;

    while (size > 0 && (count = port_forward(WIRE_CONTENT, report.layers->grant, fd, size)) > 0)
        size -= (uint64_t)count;
    if (size == 0)
        return;
    for (; size > 0; size -= SMALLER(size, sizeof zeros))
        port_send(WIRE_CONTENT, report.layers->grant, zeros, SMALLER(size, sizeof zeros), NULL);
    send_header(WIRE_ENTRY_TOO_LARGE, 0);
}

static int open_file(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static void send_file(int folder, const char *name, const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;

    if (size > report.room) {
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
        return;
    }
    announce(status->st_mode & S_IXUSR ? WIRE_ENTRY_EXECUTABLE : WIRE_ENTRY_FILE, size);

    int fd = open_file(folder, name);
    send_content(fd, size);
    close(fd);
}

static void send_ignored(void)
{
    struct wire_entry entry = {0, WIRE_ENTRY_IGNORED, 0};
    bool is_named = report.ignored < IGNORED_MAX && strlen(report.path) <= WIRE_PATH_MAX;

    moves_note(MOVES_IGNORED, report.path, 0);
    if (report.ignored++ <= IGNORED_MAX)
        port_send(WIRE_ENTRY, report.layers->grant, &entry, sizeof entry,
                  is_named ? report.path : "");
}

/* Only the host reads it, to learn whether an ignored path is more than a build's product. */
static void send_index(int checkout)
{
    int fd = open_file(checkout, ".git/index");
    struct stat status;

    if (fd < 0)
        return;
    if (fstat(fd, &status) < 0 || (uint64_t)status.st_size > report.room) {
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
    } else {
        report.room -= (uint64_t)status.st_size;
        send_header(WIRE_ENTRY_INDEX, (uint64_t)status.st_size);
        send_content(fd, (uint64_t)status.st_size);
    }
    close(fd);
}

/* Its mode is 0 if there is nothing, or only a pipe or a socket. */
static bool examine(int folder, const char *name, struct stat *status)
{
    bool is_found = folder >= 0 && fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) == 0;

    if (!is_found ||
        !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode)))
        status->st_mode = 0;
    return is_found || folder < 0 || errno == ENOENT;
}

static int enter(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Whether the folder was made anew or came from elsewhere, and so shows none of what was here. */
static bool is_replaced(int upper)
{
    return fgetxattr(upper, "trusted.overlay.opaque", NULL, 0) >= 0 ||
           fgetxattr(upper, "trusted.overlay.redirect", NULL, 0) >= 0;
}

static size_t walk(const struct layered_folder *folder);

static void descend(const struct layered_folder *above, const char *name, mode_t was, mode_t is,
                    bool is_ignored)
{
    struct layered_folder folder = {
        S_ISDIR(is) ? enter(above->merged, name) : -1,
        S_ISDIR(is) && S_ISDIR(was) ? enter(above->upper, name) : -1,
        S_ISDIR(was) ? enter(above->lower, name) : -1,
        is_ignored,
    };

    if (folder.upper >= 0 && is_replaced(folder.upper)) {
        close(folder.upper);
        folder.upper = -1;
    }
    if (S_ISDIR(is) != (folder.merged >= 0) || S_ISDIR(was) != (folder.lower >= 0))
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
    else if (walk(&folder) == 0 && !was)
        announce(WIRE_ENTRY_FOLDER, 0);
    close(folder.merged);
    close(folder.upper);
    close(folder.lower);
}

static void note_contents(const struct stat *before, const struct stat *after)
{
    bool has_content = after->st_mode && !S_ISDIR(after->st_mode);

    if (has_content)
        moves_note(MOVES_SENT, report.path, (uint64_t)after->st_size);
    if (before->st_mode && !S_ISDIR(before->st_mode))
        moves_note(has_content ? MOVES_REPLACED : MOVES_DELETED, report.path,
                   (uint64_t)before->st_size);
}

static void visit(const struct layered_folder *folder, const char *name)
{
    struct stat before, after;
    bool is_known = examine(folder->lower, name, &before);

    is_known &= examine(folder->merged, name, &after);

    mode_t was = before.st_mode, is = after.st_mode;
    bool is_ignored = (S_ISDIR(is) || !was) && ignore_covers(report.layers->rules, report.path,
                                                             S_ISDIR(is), folder->is_ignored);
    if (!was && is && is_ignored)
        send_ignored();
    if (!was && (is_ignored || (is_known && !is)))
        return;
    if (!is_known || strlen(report.path) > WIRE_PATH_MAX) {
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
        return;
    }
    note_contents(&before, &after);
    if (S_ISREG(is))
        send_file(folder->merged, name, &after);
    else if (S_ISLNK(is))
        send_link(folder->merged, name);
    else if (!is || (was && !S_ISDIR(was)))
        announce(is ? WIRE_ENTRY_FOLDER : WIRE_ENTRY_DELETED, 0);
    if (S_ISDIR(was) || S_ISDIR(is))
        descend(folder, name, was, is, is_ignored);
}

/* Returns how many names it had to look at. */
static size_t walk(const struct layered_folder *folder)
{
    struct name_list names = {0};
    size_t length = strlen(report.path), ignored_before = report.ignored;
    bool has_used_git = false;

    if (folder->upper >= 0
            ? !add_names(&names, folder->upper)
            : !add_names(&names, folder->merged) || !add_names(&names, folder->lower))
        send_header(WIRE_ENTRY_TOO_LARGE, 0);
    if (!names.items)
        return 0;
    qsort(names.items, names.count, sizeof *names.items, compare_names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (strcmp(name, ".git") == 0) {
            has_used_git = true;
            commits_send(report.layers->grant, folder->merged, report.path, &report.message_room);
        } else if (i == 0 || strcmp(name, names.items[i - 1]) != 0) {
            snprintf(report.path + length, sizeof report.path - length, "%s%s", length ? "/" : "",
                     name);
            visit(folder, name);
            report.path[length] = '\0';
            report.announced = SMALLER(report.announced, length);
        }
    }
    if (has_used_git && report.ignored > ignored_before)
        send_index(folder->merged);
    for (size_t i = 0; i < names.count; i++)
        free(names.items[i]);
    free(names.items);
    return names.count;
}

void changes_send(const struct workspace_layers *layers)
{
    report.layers = layers;
    report.room = layers->room;
    report.message_room = WIRE_MESSAGES_MAX;
    report.ignored = 0;
    port_gather();
    walk(&(struct layered_folder){layers->merged, layers->upper, layers->lower, false});
    moves_send(layers);
    port_send(WIRE_REPORTED, layers->grant, NULL, 0, NULL);
}
