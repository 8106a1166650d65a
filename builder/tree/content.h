/* The bytes of a tree's files: reading them back, and a place on disk to keep them meanwhile. */
#pragma once

#include <sys/stat.h>

#include "builder/tree/tree.h"

/* A number that changes whenever the file is written or replaced. Never 0. */
uint64_t content_stamp(const struct stat *status);

typedef bool content_sink(void *context, const void *data, size_t size, struct error *err);

/* These take a NODE_FILE. Each fails if a stamped file has changed since it was hashed. */
MUST_USE bool content_stream(const struct node *file, content_sink *sink, void *context,
                             struct error *err);
MUST_USE bool content_copy(const struct node *file, int to, struct error *err);
MUST_USE bool content_read_at(const struct node *file, void *data, size_t size, uint64_t offset,
                              struct error *err);

/* The whole content, if it is at most LIMIT bytes. A NUL byte follows it. */
MUST_USE bool content_read(struct arena *arena, const struct node *file, uint64_t limit,
                           struct bytes *out, struct error *err);

/* The offset of the first byte that differs. If one file starts with the other, the shorter one's
 * size. */
MUST_USE bool content_first_difference(const struct node *a, const struct node *b,
                                       uint64_t *offset_out, struct error *err);

/* A node for the regular file at PATH on the host, which is hashed and stamped. Mode 644 or 755. */
MUST_USE bool content_from_host(struct arena *arena, const char *path, struct node *file_out,
                                struct error *err);

/* Gives a node that only names a host's file that file's size, digest, stamp and whole mode. */
MUST_USE bool content_hash(struct node *file, struct error *err);

/* 755 if the owner may run a file of this mode, else 644. */
uint32_t content_plain_mode(uint32_t mode);

/*
 * A file without a name that holds the content of many nodes, one after the other. They can be
 * read for as long as `fd` is open. pack.h gives a spool that outlasts the process.
 */
struct spool {
    int fd;
    const char *path; /* by which this process opens it again */
    uint64_t size;
    uint64_t file_start; /* of the file that is being written */
    struct hasher hasher;
};

/* FOLDER must be on a disk with room: the cache, not /tmp. */
MUST_USE bool spool_open(struct arena *arena, const char *folder, struct spool *spool,
                         struct error *err);

/* A spool in FD, an empty file that stays the caller's. */
struct spool spool_over(struct arena *arena, int fd);

/* Writes one file, in any number of pieces; spool_finish() gives its node and starts the next. */
MUST_USE bool spool_write(struct spool *spool, const void *data, size_t size, struct error *err);
struct node spool_finish(struct spool *spool, uint32_t mode, const struct origin *origin);
