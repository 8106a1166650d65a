/* Hands an output folder back. No other process is left by then, so nothing changes meanwhile. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/init.h"

/* The entry in hand, from the grant's folder on. Its size bounds the recursion. */
static char path[PATH_MAX];

static struct wire_entry describe(const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;
    uint32_t mode = status->st_mode & 0777;

    if (S_ISREG(status->st_mode))
        return (struct wire_entry){size, mode & S_IXUSR ? WIRE_ENTRY_EXECUTABLE : WIRE_ENTRY_FILE,
                                   mode};
    if (S_ISLNK(status->st_mode))
        return (struct wire_entry){size, WIRE_ENTRY_LINK, mode};
    return (struct wire_entry){0, S_ISDIR(status->st_mode) ? WIRE_ENTRY_FOLDER : WIRE_ENTRY_OTHER,
                               mode};
}

static void send_target(unsigned grant, int folder, const char *name)
{
    static char target[WIRE_LINK_MAX];
    ssize_t size = readlinkat(folder, name, target, sizeof target);

    need(size > 0, "read the output %s", path);
    port_send(WIRE_CONTENT, grant, target, (size_t)size, NULL);
}

static void send_content(unsigned grant, int fd, uint64_t size)
{
    while (size > 0) {
        ssize_t count = port_forward(WIRE_CONTENT, grant, fd, size);
        need(count > 0, "read the output %s", path);
        size -= (uint64_t)count;
    }
    close(fd);
}

static void send_folder(unsigned grant, int fd, size_t length)
{
    DIR *folder = fdopendir(fd);

    need(folder != NULL, "list the output %s", path);
    for (const struct dirent *item = NULL; (item = readdir(folder));) {
        const char *name = item->d_name;
        struct stat status;

        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        size_t room = sizeof path - length;
        size_t added = (size_t)snprintf(path + length, room, "%s%s", length ? "/" : "", name);
        errno = ENAMETOOLONG;
        need(added < room && fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0,
             "examine the output %s", name);

        struct wire_entry entry = describe(&status);
        port_send(WIRE_ENTRY, grant, &entry, sizeof entry, path);
        if (entry.kind == WIRE_ENTRY_FOLDER)
            send_folder(grant, openat(fd, name, O_RDONLY | O_CLOEXEC), length + added);
        else if (entry.kind == WIRE_ENTRY_LINK)
            send_target(grant, fd, name);
        else if (entry.size > 0)
            send_content(grant, openat(fd, name, O_RDONLY | O_CLOEXEC), entry.size);
    }
    closedir(folder);
}

void outputs_send(unsigned grant, int folder)
{
    port_gather();
    send_folder(grant, folder, 0);
}
