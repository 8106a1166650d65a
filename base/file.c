/* Reading and writing files and descriptors, whole or not at all. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "base/units.h"

#define CHUNK_SIZE (64 * KIB)

void fd_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(take_fd(fd));
    errno = saved;
}

int fd_reopen(int fd, int flags)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags | O_CLOEXEC);
}

bool fd_write(int fd, const void *data, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return error_system(err, "can't write");
        done += (size_t)count;
    }
    return true;
}

bool fd_read_at(int fd, void *data, size_t size, uint64_t offset, struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return error_system(err, "can't read");
        if (count == 0)
            return error_set(err, ERROR_INVALID, "it ends early, at byte %" PRIu64, offset + done);
        done += (size_t)count;
    }
    return true;
}

bool fd_read_all(int fd, uint64_t limit, struct buffer *out, struct error *err)
{
    for (uint64_t total = 0; total <= limit;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, CHUNK_SIZE), CHUNK_SIZE));
        if (count <= 0)
            return count == 0 || error_system(err, "can't read");
        buffer_commit(out, (size_t)count);
        total += (uint64_t)count;
    }
    return error_set(err, ERROR_INVALID, "it is larger than the limit of %s", units_size(limit).s);
}

bool fd_copy(int from, uint64_t offset, uint64_t size, int to, struct error *err)
{
    off_t at = (off_t)offset;
    char chunk[CHUNK_SIZE];

    /* The kernel copies what it can; the plain loop does the rest, and explains any failure. */
    for (ssize_t count = 0; size > 0 && (count = sendfile(to, from, &at, size)) > 0;)
        size -= (uint64_t)count;
    while (size > 0) {
        size_t count = SMALLER(size, sizeof chunk);
        if (!fd_read_at(from, chunk, count, (uint64_t)at, err) || !fd_write(to, chunk, count, err))
            return false;
        at += (off_t)count;
        size -= count;
    }
    return true;
}

bool fd_await(int fd, short event, unsigned seconds)
{
    while (seconds-- > 0)
        if (poll(&(struct pollfd){fd, event, 0}, 1, 1000) > 0)
            return true;
    return false;
}

bool fd_send(int socket, struct bytes message, const int *fds, size_t count)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(FDS_PER_MESSAGE_MAX * sizeof *fds)];
    } control = {.room = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){(char *)message.data, message.size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = count ? CMSG_SPACE(count * sizeof *fds) : 0};

    control.header = (struct cmsghdr){CMSG_LEN(count * sizeof *fds), SOL_SOCKET, SCM_RIGHTS};
    if (count)
        memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

ssize_t fd_receive(int socket, void *data, size_t size, int fds_out[FDS_PER_MESSAGE_MAX])
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(FDS_PER_MESSAGE_MAX * sizeof *fds_out)];
    } control = {.room = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){data, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    for (size_t i = 0; i < FDS_PER_MESSAGE_MAX; i++)
        fds_out[i] = -1;
    if (received >= 0 && packet.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds_out, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    return received;
}

static bool check_regular(const char *path, const struct stat *status, struct error *err)
{
    return S_ISREG(status->st_mode) ||
           error_set(err, ERROR_INVALID, "%s is %s", text_printable(path).s,
                     S_ISDIR(status->st_mode) ? "a folder, not a file" : "not a regular file");
}

bool file_open(const char *path, int *fd_out, uint64_t *size_out, struct error *err)
{
    struct stat status;

    /* Merely opening a device can set it going, as it does a watchdog. */
    if (stat(path, &status) == 0 && !check_regular(path, &status, err))
        return false;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(err, "can't open %s", text_printable(path).s);
    if (!check_regular(path, &status, err))
        return false;
    *fd_out = take_fd(&fd);
    *size_out = (uint64_t)status.st_size;
    return true;
}

bool file_read(struct arena *arena, const char *path, uint64_t limit, struct bytes *out,
               struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err))
        return false;
    if (!fd_read_all(fd, size > limit ? 0 : limit, &content, err)) {
        if (size > limit)
            error_set(err, ERROR_INVALID, "it is %s, and the limit is %s", units_size(size).s,
                      units_size(limit).s);
        return error_wrap(err, "%s", text_printable(path).s);
    }
    *out = (struct bytes){arena_copy(arena, content.data, content.size), content.size};
    return true;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_sync(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    /* EINVAL: its file system has nothing to sync, as one that is always read-only. */
    return file_open(path, &fd, &size, err) &&
           (fsync(fd) == 0 || errno == EINVAL ||
            error_system(err, "can't sync %s", text_printable(path).s));
}

bool draft_open(struct draft *draft, const char *folder, mode_t mode, struct error *err)
{
    struct buffer path = {0};

    buffer_printf(&path, "%s/.hutch-%08x%08x", folder, arc4random(), arc4random());
    *draft = (struct draft){open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode), path.data, false};
    if (draft->fd < 0 && errno == EOPNOTSUPP) {
        draft->fd = open(buffer_text(&path), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        draft->is_named = draft->fd >= 0;
    }
    return draft->fd >= 0 || error_system(err, "can't write in %s", text_printable(folder).s);
}

static int link_draft(const struct draft *draft, const char *path)
{
    char unnamed[32];

    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", draft->fd);
    return linkat(AT_FDCWD, draft->is_named ? draft->temporary_path : unnamed, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW);
}

/* Only rename() replaces a file in one step, and it needs a name to start from. */
static int replace_with_draft(struct draft *draft, const char *path)
{
    if (!draft->is_named && link_draft(draft, path) == 0)
        return 0;
    if (!draft->is_named && link_draft(draft, draft->temporary_path) < 0)
        return -1;
    draft->is_named = rename(draft->temporary_path, path) < 0;
    return draft->is_named ? -1 : 0;
}

bool draft_link(struct draft *draft, const char *path, enum draft_rule rule, struct error *err)
{
    return (rule == DRAFT_REPLACE ? replace_with_draft(draft, path) : link_draft(draft, path)) ==
               0 ||
           error_system(err, "can't write %s", text_printable(path).s);
}

bool draft_commit(struct draft *draft, const char *path, enum draft_rule rule, struct error *err)
{
    if (rule == DRAFT_PASSING)
        return draft_link(draft, path, rule, err);
    if (fsync(draft->fd) < 0)
        return error_system(err, "can't write %s", text_printable(path).s);
    return draft_link(draft, path, rule, err) && path_sync_name(path, err);
}

void draft_discard(struct draft *draft)
{
    if (!draft->temporary_path)
        return;
    if (draft->is_named)
        unlink(draft->temporary_path);
    fd_close(&draft->fd);
    free(draft->temporary_path);
    draft->temporary_path = NULL;
}

bool file_lock(const char *path, int operation, int *fd_out, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
        return error_system(err, "can't lock %s", text_printable(path).s);
    *fd_out = take_fd(&fd);
    return true;
}

bool file_write(const char *path, struct bytes content, mode_t mode, enum draft_rule rule,
                struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_DRAFT struct draft draft = {0};

    if (!draft_open(&draft, path_parent(&arena, path), mode, err))
        return false;
    if (!fd_write(draft.fd, content.data, content.size, err))
        return error_wrap(err, "%s", text_printable(path).s);
    return draft_commit(&draft, path, rule, err);
}
