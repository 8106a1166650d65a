/* Using stdin, stdout or stderr without ever waiting for whoever is at the other end. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

struct sink {
    int fd;
    size_t burst; /* how much can be written without blocking, once poll() allows any */
    bool is_socket;
};

/* What this opens stays open for as long as the process lives. */
struct sink sink_open(int fd);

/* Call it once poll() allows. Returns what write() would. */
ssize_t sink_write(const struct sink *sink, struct bytes data);

/* The same for reading. Poll FD itself: another reader may take what that announced. */
struct sink sink_open_source(int fd);
ssize_t sink_read(const struct sink *source, void *data, size_t size);
