/* Reads, writes, packs and unpacks files. Each runs in a child, between its stdin and stdout. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/executor/executor.h"

#define FOLDERS_OPEN_MAX 64

static char chunk[WIRE_PAYLOAD_MAX];

/* The status is errno, by which a client can tell a missing file from a full disk. */
static void need(bool condition, const char *verb, const char *path)
{
    int cause = errno;

    if (condition)
        return;
    fprintf(stderr, "can't %s %s: %s\n", verb, path, strerror(cause));
    _exit(cause ? cause : EIO);
}

static bool write_all(int fd, const void *data, size_t size)
{
    for (ssize_t count = 0; size > 0; data = (const char *)data + count, size -= (size_t)count)
        if ((count = write(fd, data, size)) < 0)
            return false;
    return true;
}

static bool read_all(int fd, void *data, size_t size)
{
    errno = EPIPE;
    for (ssize_t count = 0; size > 0; data = (char *)data + count, size -= (size_t)count)
        if ((count = read(fd, data, size)) <= 0)
            return false;
    return true;
}

static bool copy(int from, int to)
{
    ssize_t count = 0;

    while ((count = read(from, chunk, sizeof chunk)) > 0)
        if (!write_all(to, chunk, (size_t)count))
            return false;
    return count == 0;
}

static void make_parents(const char *path)
{
    char parent[PATH_MAX];

    for (const char *slash = path; (slash = strchr(slash + 1, '/')) && slash - path < PATH_MAX;) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0777);
    }
}

/* A file is replaced whole or not at all, wherever its folder can hold one that has no name. */
struct new_file {
    int fd;
    bool is_nameless;
    char path[PATH_MAX], folder[PATH_MAX];
};

static void begin_file(struct new_file *file, const char *path, mode_t mode)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (!exists || !realpath(path, file->path))
        snprintf(file->path, sizeof file->path, "%s", path);
    const char *slash = strrchr(file->path, '/');
    snprintf(file->folder, sizeof file->folder, "%.*s.", slash ? (int)(slash + 1 - file->path) : 0,
             file->path);

    file->fd = !exists || (S_ISREG(old.st_mode) && access(path, W_OK) == 0)
                   ? open(file->folder, O_TMPFILE | O_WRONLY, mode)
                   : -1;
    file->is_nameless = file->fd >= 0;
    if (!file->is_nameless)
        file->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    else if (exists)
        fchmod(file->fd, (old.st_mode & 0777) | (mode & S_IXUSR ? mode & 0111 : 0));
    need(file->fd >= 0, "write", path);
}

static void finish_file(struct new_file *file, const char *path)
{
    char handle[32], passing[PATH_MAX + 32];

    snprintf(handle, sizeof handle, "/proc/self/fd/%d", file->fd);
    snprintf(passing, sizeof passing, "%s/.hutch-%d", file->folder, getpid());
    if (file->is_nameless) {
        need(linkat(AT_FDCWD, handle, AT_FDCWD, passing, AT_SYMLINK_FOLLOW) == 0, "write", path);
        int cause = rename(passing, file->path) < 0 ? errno : 0;
        unlink(passing);
        errno = cause;
        need(cause == 0, "write", path);
    }
    need(close(file->fd) == 0, "write", path);
}

static void write_file(const char *path)
{
    static struct new_file file;

    make_parents(path);
    begin_file(&file, path, 0666);
    need(copy(STDIN_FILENO, file.fd), "write", path);
    finish_file(&file, path);
}

static void send_frame(enum wire_type type, const void *fixed, size_t size, const char *text)
{
    struct wire_header header = {(uint16_t)type, 0, (uint32_t)(size + strlen(text))};

    if (fwrite(&header, sizeof header, 1, stdout) != 1 || fwrite(fixed, 1, size, stdout) != size ||
        fputs(text, stdout) < 0)
        _exit(EPIPE);
}

static void pack_content(int fd, uint64_t size, const char *path)
{
    while (size > 0) {
        size_t count = SMALLER(size, sizeof chunk);

        need(read_all(fd, chunk, count), "read all of", path);
        send_frame(WIRE_CONTENT, chunk, count, "");
        size -= count;
    }
    close(fd);
}

/* A file of /proc has a size of 0, whatever it holds. Returns how much is in `chunk`. */
static size_t read_sizeless(int fd, const char *path)
{
    size_t size = 0;

    for (ssize_t count = 1; count > 0; size += (size_t)count) {
        errno = EFBIG;
        need(size < sizeof chunk && (count = read(fd, chunk + size, sizeof chunk - size)) >= 0,
             "read", path);
    }
    close(fd);
    return size;
}

static size_t top_length;

/* The tree's top comes first, with an empty path. */
static int pack_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    const char *inner = place->level ? path + top_length + 1 : "";
    struct wire_entry entry = {0, WIRE_ENTRY_OTHER, status->st_mode & 0777};
    int fd = -1;

    errno = EACCES;
    need(kind != FTW_DNR && kind != FTW_NS, "read", path);
    if (S_ISDIR(status->st_mode)) {
        entry.kind = WIRE_ENTRY_FOLDER;
    } else if (S_ISLNK(status->st_mode)) {
        ssize_t size = readlink(path, chunk, WIRE_LINK_MAX);
        need(size > 0, "read", path);
        entry = (struct wire_entry){(uint64_t)size, WIRE_ENTRY_LINK, entry.mode};
    } else if (S_ISREG(status->st_mode)) {
        need((fd = open(path, O_RDONLY)) >= 0, "read", path);
        entry.size = (uint64_t)status->st_size;
        entry.kind = status->st_mode & S_IXUSR ? WIRE_ENTRY_EXECUTABLE : WIRE_ENTRY_FILE;
        if (entry.size == 0 && place->level == 0) {
            entry.size = read_sizeless(fd, path);
            fd = -1;
        }
    }
    send_frame(WIRE_ENTRY, &entry, sizeof entry, inner);
    if (fd >= 0)
        pack_content(fd, entry.size, path);
    else if (entry.size > 0)
        send_frame(WIRE_CONTENT, chunk, entry.size, "");
    return 0;
}

static void pack(const char *path)
{
    static char top[PATH_MAX];

    need(realpath(path, top) != NULL, "read", path);
    top_length = top[1] ? strlen(top) : 0;
    need(nftw(top, pack_entry, FOLDERS_OPEN_MAX, FTW_PHYS) == 0 && fflush(stdout) == 0, "read",
         path);
}

/* Reads the next frame into `chunk`, with a NUL byte after it. False at the input's end. */
static bool receive(enum wire_type type, size_t *size_out)
{
    struct wire_header header;

    if (!read_all(STDIN_FILENO, &header, sizeof header))
        return false;
    errno = EPROTO;
    need(header.type == type && header.length < sizeof chunk &&
             read_all(STDIN_FILENO, chunk, header.length),
         "read", "what the host sent");
    chunk[header.length] = '\0';
    *size_out = header.length;
    return true;
}

static void unpack_entry(const struct wire_entry *entry, const char *path)
{
    static struct new_file file;
    struct stat found;
    size_t size = 0;

    if (entry->kind == WIRE_ENTRY_FOLDER) {
        need((stat(path, &found) == 0 && S_ISDIR(found.st_mode)) ||
                 mkdir(path, (entry->mode & 0777) | S_IRWXU) == 0,
             "make", path);
    } else if (entry->kind == WIRE_ENTRY_LINK) {
        need(receive(WIRE_CONTENT, &size) && (unlink(path) == 0 || errno == ENOENT) &&
                 symlink(chunk, path) == 0,
             "make", path);
    } else {
        begin_file(&file, path, entry->mode & 0777);
        for (uint64_t done = 0; done < entry->size; done += size)
            need(receive(WIRE_CONTENT, &size) && write_all(file.fd, chunk, size), "write", path);
        finish_file(&file, path);
    }
}

static void unpack(const char *target, const char *name)
{
    static char path[2 * PATH_MAX];
    struct wire_entry entry;
    struct stat status;
    size_t size = 0;

    make_parents(target);
    if (stat(target, &status) < 0 || !S_ISDIR(status.st_mode))
        name = "";
    while (receive(WIRE_ENTRY, &size) && size >= sizeof entry) {
        const char *inner = chunk + sizeof entry;

        memcpy(&entry, chunk, sizeof entry);
        snprintf(path, sizeof path, "%s%s%s%s%.*s", target, *name ? "/" : "", name,
                 *inner ? "/" : "", PATH_MAX, inner);
        unpack_entry(&entry, path);
    }
}

int files_serve(const struct call_request *request)
{
    const char *path = request->arguments[0];

    errno = ENOENT;
    need(*path != '\0', "find", "a file with no name");
    if (request->verb == CALL_READ) {
        int fd = open(path, O_RDONLY);
        need(fd >= 0 && copy(fd, STDOUT_FILENO), "read", path);
    } else if (request->verb == CALL_WRITE) {
        write_file(path);
    } else if (request->verb == CALL_PACK) {
        pack(path);
    } else {
        unpack(path, request->arguments[1]);
    }
    return 0;
}
