/* The run's stdin, read without blocking, or peeked at. */
#include "launch/worker/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

void source_open(struct source *source)
{
    struct stat status = {0};

    fstat(STDIN_FILENO, &status);
    *source = (struct source){sink_open_source(STDIN_FILENO), .kind = SOURCE_OTHER};
    if (S_ISREG(status.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0)
        source->kind = SOURCE_FILE;
    else if (S_ISFIFO(status.st_mode) && pipe2(source->copy, O_NONBLOCK) == 0)
        source->kind = SOURCE_PIPE;
    else if (S_ISSOCK(status.st_mode))
        source->kind = SOURCE_SOCKET;
}

ssize_t source_consume(struct source *source, char *data, size_t size)
{
    return sink_read(&source->reader, data, size);
}

ssize_t source_peek(struct source *source, char *data, size_t size)
{
    ssize_t count = 0;

    switch (source->kind) {
    case SOURCE_FILE:
        count = pread(STDIN_FILENO, data, size, lseek(STDIN_FILENO, 0, SEEK_CUR));
        break;
    case SOURCE_PIPE:
        count = tee(STDIN_FILENO, source->copy[1], size, SPLICE_F_NONBLOCK);
        count = count > 0 ? read(source->copy[0], data, (size_t)count) : count;
        break;
    case SOURCE_SOCKET:
        count = recv(STDIN_FILENO, data, size, MSG_PEEK | MSG_DONTWAIT);
        break;
    case SOURCE_OTHER:
        return source_consume(source, data, size);
    }
    if (count > 0)
        buffer_append(&source->offer, data, (size_t)count);
    return count;
}

size_t source_take_offer(struct source *source, char *data)
{
    ssize_t count = source_consume(source, data, source->offer.size);
    bool is_offer = count <= 0 || memcmp(data, source->offer.data, (size_t)count) == 0;

    buffer_free(&source->offer);
    return is_offer ? 0 : (size_t)count;
}
