/* Hands an output folder back. No other process is left by then, so nothing changes meanwhile. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "guest/init.h"

/* The entry in hand, from the grant's folder on. The host takes no path that is nearly as long. */
static char path[PATH_MAX + NAME_MAX + 1];

struct handover {
    unsigned grant;
    const char *top;  /* the grant's folder */
    uint64_t room;    /* bytes that the host still takes */
    bool names_empty; /* which suspects this walk names */
};

typedef void visitor(struct handover *handover, int folder, const char *name,
                     const struct stat *status);

static void walk(struct handover *handover, visitor *visit, int parent, const char *own_name)
{
    DIR *folder = fdopendir(openat(parent, own_name, O_RDONLY | O_CLOEXEC));
    size_t length = strlen(path);

    need(folder != NULL, "list the output %s", path);
    for (const struct dirent *item = NULL; (item = readdir(folder));) {
        const char *name = item->d_name;
        struct stat status;

        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        snprintf(path + length, sizeof path - length, "%s%s", length ? "/" : "", name);
        need(fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0,
             "examine the output %s", path);
        visit(handover, dirfd(folder), name, &status);
        if (S_ISDIR(status.st_mode) && strlen(path) <= WIRE_PATH_MAX)
            walk(handover, visit, dirfd(folder), name);
    }
    path[length] = '\0';
    closedir(folder);
}

static void announce(const struct handover *handover, enum wire_entry_kind kind, uint64_t size,
                     mode_t mode, const char *name)
{
    struct wire_entry entry = {size, kind, mode & 0777};

    port_send(WIRE_ENTRY, handover->grant, &entry, sizeof entry, name);
}

/* An absolute target within the grant's folder becomes relative, to mean the same on the host. */
static void send_link(const struct handover *handover, int folder, const char *name)
{
    static char written[WIRE_LINK_MAX], relative[WIRE_LINK_MAX + 2 * sizeof path];
    ssize_t size = readlinkat(folder, name, written, sizeof written - 1);
    size_t top = strlen(handover->top);
    const char *target = written;

    need(size > 0, "read the output %s", path);
    written[size] = '\0';
    if (strncmp(written, handover->top, top) == 0 && strchr("/", written[top])) {
        const char *rest = written + top + strspn(written + top, "/");
        char *end = relative;

        for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
            end = stpcpy(end, "../");
        stpcpy(end, *rest ? rest : ".");
        target = strlen(relative) < WIRE_LINK_MAX ? relative : written;
    }
    announce(handover, WIRE_ENTRY_LINK, strlen(target), 0777, path);
    port_send(WIRE_CONTENT, handover->grant, NULL, 0, target);
}

static void send_file(struct handover *handover, int folder, const char *name,
                      const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;

    /* Holes and further names take no room here, and would on the host. */
    if (size > handover->room) {
        announce(handover, WIRE_ENTRY_TOO_LARGE, 0, 0, path);
        return;
    }
    handover->room -= size;
    announce(handover, status->st_mode & S_IXUSR ? WIRE_ENTRY_EXECUTABLE : WIRE_ENTRY_FILE, size,
             status->st_mode, path);
    if (size == 0)
        return;

    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    while (size > 0) {
        ssize_t count = port_forward(WIRE_CONTENT, handover->grant, fd, size);
        need(count > 0, "read the output %s", path);
        size -= (uint64_t)count;
    }
    close(fd);
}

static void send_entry(struct handover *handover, int folder, const char *name,
                       const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        send_file(handover, folder, name, status);
    else if (S_ISLNK(status->st_mode))
        send_link(handover, folder, name);
    else
        announce(handover, S_ISDIR(status->st_mode) ? WIRE_ENTRY_FOLDER : WIRE_ENTRY_OTHER, 0,
                 status->st_mode, path);
}

/* A write that finds no room leaves a file that ends with a page, or one with a hole. */
static void name_if_suspect(struct handover *handover, int folder, const char *name,
                            const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;

    (void)folder;
    (void)name;
    if (S_ISREG(status->st_mode) && (size == 0) == handover->names_empty &&
        (size % WIRE_PAGE == 0 || (uint64_t)status->st_blocks * 512 < size))
        announce(handover, WIRE_ENTRY_FULL, 0, 0, path);
}

void outputs_send(unsigned grant, int folder, const char *top, uint64_t size)
{
    struct handover handover = {grant, top, size, false};
    struct statfs usage;

    need(fstatfs(folder, &usage) == 0, "examine the output %s", top);
    port_gather();

    /* The host shows only the first names, and a user can find the empty files without them. */
    if (usage.f_bfree == 0) {
        walk(&handover, name_if_suspect, folder, ".");
        handover.names_empty = true;
        walk(&handover, name_if_suspect, folder, ".");
    }
    walk(&handover, send_entry, folder, ".");
}
