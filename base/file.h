/* Reading and writing files and descriptors, whole or not at all. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Closes *FD unless it is -1, and makes it -1. Leaves errno alone. */
void fd_close(int *fd);
#define AUTO_CLOSE CLEANUP(fd_close)

/* Takes a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Opens FD's file again, with a position, flags and locks of its own. Returns what open() would. */
int fd_reopen(int fd, int flags);

/* These carry on after short transfers and signals. Callers add the file's name to an error. */
MUST_USE bool fd_write(int fd, const void *data, size_t size, struct error *err);
MUST_USE bool fd_read_at(int fd, void *data, size_t size, uint64_t offset, struct error *err);

/* Appends all that is left in FD; more than LIMIT bytes is an error. */
MUST_USE bool fd_read_all(int fd, uint64_t limit, struct buffer *out, struct error *err);

/* Copies SIZE bytes from OFFSET of a regular file to TO's current position. */
MUST_USE bool fd_copy(int from, uint64_t offset, uint64_t size, int to, struct error *err);

/* Waits for a poll() EVENT. Time for which this process was suspended hardly counts. */
MUST_USE bool fd_await(int fd, short event, unsigned seconds);

/* Sends one message on a socket, without waiting, with COUNT descriptors. Failure sets errno. */
#define FDS_PER_MESSAGE_MAX 2
MUST_USE bool fd_send(int socket, struct bytes message, const int *fds, size_t count);

/* Takes one, likewise, and returns what recv() would. Each descriptor that did not come is -1. */
ssize_t fd_receive(int socket, void *data, size_t size, int fds_out[FDS_PER_MESSAGE_MAX]);

/* Opens a regular file for reading. A pipe or a device in its place is an error, and not opened. */
MUST_USE bool file_open(const char *path, int *fd_out, uint64_t *size_out, struct error *err);

/* Reads a regular file of at most LIMIT bytes. A NUL byte follows the content. */
MUST_USE bool file_read(struct arena *arena, const char *path, uint64_t limit, struct bytes *out,
                        struct error *err);

bool file_exists(const char *path);

/* Syncs the content of a file that was written through another descriptor, and not its name. */
MUST_USE bool file_sync(const char *path, struct error *err);

/*
 * A file that appears under its name only when it is complete and synced. It has no name until
 * then, where the file system allows that, so a kill leaves nothing behind. Starts as {0}.
 */
struct draft {
    int fd;
    char *temporary_path;
    bool is_named;
};

void draft_discard(struct draft *draft);
#define AUTO_DRAFT CLEANUP(draft_discard)

MUST_USE bool draft_open(struct draft *draft, const char *folder, mode_t mode, struct error *err);

/*
 * PATH must be on the folder's file system. DRAFT_KEEP fails with EEXIST if PATH exists. So does
 * DRAFT_PASSING, which skips the syncs: it is for files that nobody reads after the host's crash.
 */
enum draft_rule { DRAFT_REPLACE, DRAFT_KEEP, DRAFT_PASSING };
MUST_USE bool draft_commit(struct draft *draft, const char *path, enum draft_rule rule,
                           struct error *err);

/* The same without the syncs, for a caller that makes them for many files at once. */
MUST_USE bool draft_link(struct draft *draft, const char *path, enum draft_rule rule,
                         struct error *err);

/* A whole draft in one call. */
MUST_USE bool file_write(const char *path, struct bytes content, mode_t mode, enum draft_rule rule,
                         struct error *err);

/* Takes flock() OPERATION on PATH, which is made if absent. Closing *FD_OUT releases it. */
MUST_USE bool file_lock(const char *path, int operation, int *fd_out, struct error *err);
