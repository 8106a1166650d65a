/* Trees and the host's folders: writing one out for a hermetic step, and reading one back. */
#pragma once

#include "builder/tree/tree.h"

/*
 * Writes all beneath FOLDER into the empty folder PATH, and never through a link. Everything gets
 * the time TIME, in seconds, and mode 755 or 644 whatever the umask. Nothing is synced.
 */
MUST_USE bool tree_write_folder(const struct node *folder, const char *path, uint64_t time,
                                struct error *err);

struct tree_scan {
    const struct origin *origin;
    bool keeps_modes; /* else a file has mode 755 if its owner may run it, or 644 */

    /* Whether to leave out what is at HOST_PATH, which is RELATIVE to the start. May be NULL. */
    bool (*skips)(void *context, const char *host_path, const char *relative);
    void *context;
};

/*
 * Adds the file or folder HOST_PATH to TREE at PATH. Only HOST_PATH itself is followed if it is a
 * link. Files stay where they are, hashed in parallel and stamped; those that TREE has already are
 * not read again. A device, pipe or socket is an error.
 */
MUST_USE bool tree_scan(struct tree *tree, const char *path, const char *host_path,
                        const struct tree_scan *how, struct error *err);
