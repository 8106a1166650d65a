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
    const char *top; /* the grant's folder */
    uint64_t room;   /* bytes that the host still takes */

    /* Of a survey. */
    uint64_t total, last_birth; /* of the files that hold anything */
    struct suspect {
        bool seems_stopped;
        uint64_t time, size;
        int fd;
    } suspect;
    char suspect_path[sizeof path];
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

static uint64_t nanoseconds(int64_t seconds, int64_t rest)
{
    return (uint64_t)seconds * 1000000000 + (uint64_t)rest;
}

static uint64_t size_of(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0;
}

static void survey(struct handover *handover, int folder, const char *name,
                   const struct stat *status)
{
    struct statx more;

    handover->total += SMALLER(size_of(status), handover->room + 2 * WIRE_PAGE + 1);
    if (size_of(status) == 0 || statx(folder, name, 0, STATX_BTIME, &more) < 0)
        return;

    uint64_t birth = nanoseconds(more.stx_btime.tv_sec, more.stx_btime.tv_nsec);
    if (birth > handover->last_birth)
        handover->last_birth = birth;
}

static bool is_likelier(const struct suspect *a, const struct suspect *b)
{
    if (a->seems_stopped != b->seems_stopped)
        return a->seems_stopped;
    return a->time != b->time ? a->time > b->time : a->size > b->size;
}

/* A write that finds no room stops at the end of a page, and no file that is made later gets any.
 */
static void consider(struct handover *handover, int folder, const char *name,
                     const struct stat *status)
{
    uint64_t size = size_of(status);
    uint64_t time = nanoseconds(status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    struct suspect file = {size % WIRE_PAGE == 0 && time >= handover->last_birth, time, size, -1};

    if (size == 0 || !is_likelier(&file, &handover->suspect))
        return;
    close(handover->suspect.fd);
    file.fd = openat(folder, name, O_WRONLY | O_CLOEXEC);
    handover->suspect = file;
    memcpy(handover->suspect_path, path, strlen(path) + 1);
}

/* What lies in the spare room is taken off the file that most likely met the end. */
static void report_if_full(struct handover *handover, int folder)
{
    struct statfs usage = {0};

    fstatfs(folder, &usage);
    if ((usage.f_blocks - usage.f_bfree) * WIRE_PAGE <= handover->room)
        return;
    walk(handover, survey, folder, ".");
    walk(handover, consider, folder, ".");

    const struct suspect *file = &handover->suspect;
    uint64_t excess = handover->total - SMALLER(handover->total, handover->room);
    bool is_cut = excess > 0 && excess <= 2 * WIRE_PAGE && excess <= file->size &&
                  ftruncate(file->fd, (off_t)(file->size - excess)) == 0;
    if (is_cut || usage.f_bfree == 0)
        announce(handover, WIRE_ENTRY_FULL, 0, 0, is_cut ? handover->suspect_path : "");
}

void outputs_send(unsigned grant, int folder, const char *top, uint64_t size)
{
    struct handover handover = {grant, top, size, .suspect.fd = -1};

    port_gather();
    report_if_full(&handover, folder);
    walk(&handover, send_entry, folder, ".");
}
