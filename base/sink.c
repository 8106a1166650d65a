/* Using stdin, stdout or stderr without ever waiting for whoever is at the other end. */
#include "base/sink.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/*
 * O_NONBLOCK would change the descriptor for all who share it, so a pipe or a terminal is opened
 * anew. Failing that, writes stay small.
 */
static struct sink reopen(int fd, int mode)
{
    struct stat status = {0};

    fstat(fd, &status);
    if (!S_ISFIFO(status.st_mode) && !isatty(fd))
        return (struct sink){fd, SIZE_MAX, S_ISSOCK(status.st_mode)};

    /* Opening the master side of a terminal would make a new one. */
    int own =
        ioctl(fd, TIOCGPTN, &(unsigned){0}) == 0 ? -1 : fd_reopen(fd, mode | O_NONBLOCK | O_NOCTTY);
    return own >= 0 ? (struct sink){own, SIZE_MAX, false} : (struct sink){fd, PIPE_BUF, false};
}

struct sink sink_open(int fd)
{
    return reopen(fd, O_WRONLY);
}

/* A descriptor that is only for writing, as nohup leaves, must not become one for reading. */
struct sink sink_open_source(int fd)
{
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY ? (struct sink){.fd = fd}
                                                        : reopen(fd, O_RDONLY);
}

ssize_t sink_read(const struct sink *source, void *data, size_t size)
{
    return source->is_socket ? recv(source->fd, data, size, MSG_DONTWAIT)
                             : read(source->fd, data, size);
}

ssize_t sink_write(const struct sink *sink, struct bytes data)
{
    size_t size = SMALLER(data.size, sink->burst);

    return sink->is_socket ? send(sink->fd, data.data, size, MSG_DONTWAIT)
                           : write(sink->fd, data.data, size);
}
