/*
 * Reading an EROFS disk into a tree, without mounting it. The disk is taken to be hostile: time and
 * memory are bounded by its size, and whatever Linux could read in another way is refused.
 */
#pragma once

#include "builder/tree/tree.h"
#include "verify/layout.h"

/* What an inode has and a tree's node has not. In a root that hutch built, only `time` is set. */
struct erofs_extras {
    uint64_t user, group;
    uint64_t time;       /* seconds since 1970 */
    const char *special; /* "device", "named pipe" or "socket", whose node is an empty file */
    bool has_attributes; /* extended attributes or access lists */
};

/* Files' content refers to the disk's file: whoever hands it on checks a digest afterwards. */
struct erofs_disk {
    struct tree *tree;
    struct map extras; /* by path, for every node */
};

/* FD is the open file at PATH. */
MUST_USE bool erofs_read(struct arena *arena, const char *path, int fd, struct erofs_disk *disk_out,
                         struct error *err);

/* Checks an image's root against its manifest, and reads it. */
MUST_USE bool erofs_read_image(struct arena *arena, const struct layout *layout,
                               struct erofs_disk *disk_out, struct error *err);

/* The same, for callers that need only the tree. */
MUST_USE bool erofs_read_root(struct arena *arena, const struct layout *layout,
                              struct tree **tree_out, struct error *err);
