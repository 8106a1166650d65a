/*
 * The run's stdin. Its first bytes are only peeked at and offered to the guest, so an application
 * that never reads leaves all of them to whoever shares that stdin.
 */
#pragma once

#include "base/sink.h"

struct source {
    struct sink reader;
    enum { SOURCE_FILE, SOURCE_PIPE, SOURCE_SOCKET, SOURCE_OTHER } kind;
    int copy[2];         /* a pipe, for what is peeked at in another */
    struct buffer offer; /* what the guest was sent, and stdin still holds */
};

/* This needs the host's /proc, so it comes before the jail closes. */
void source_open(struct source *source);

/* Both return what read() would. The first takes the bytes after all if it can't peek. */
ssize_t source_peek(struct source *source, char *data, size_t size);
ssize_t source_consume(struct source *source, char *data, size_t size);

/* Takes the offer out of stdin. Returns how many other bytes it got instead, from a shared one. */
size_t source_take_offer(struct source *source, char *data);
