/* The guest's root: every source merged in one tree, completed, checked, and written as EROFS. */
#pragma once

#include "builder/tree/tree.h"

struct blob_input;
struct build;

struct root_sources {
    const struct tree *local; /* see local.h */
    const struct tree *guest; /* the guest programs by name, such as "/init"; laid in /.hutch */
};

struct root_package {
    const char *name;
    struct strings licences; /* as its copyright file names them, sorted; may be empty */
};

struct root {
    /* The spec's, or where it is silent the base's. */
    struct strings command;
    struct strings env; /* "NAME=value", sorted */
    const char *workdir;

    struct tree *tree;                            /* each node has an origin, each file a digest */
    struct LIST_OF(struct root_package) packages; /* in the lock's order */

    /* Sorted paths of files in the tree. */
    struct strings shells, package_managers, interpreters;
    struct strings executables, libraries; /* programs (scripts too), and shared objects */
    struct strings setuid_removed;         /* these had a setuid or setgid bit */
};

/* Fetches the locked packages and inputs that it needs. docs/root.md has the rules. */
MUST_USE bool root_assemble(struct build *build, const struct root_sources *sources,
                            struct root *root_out, struct error *err);

/* Streams the tree into the locked mkfs.erofs, and reads the result back. The disk is a file in the
 * build cache. */
MUST_USE bool root_write_disk(struct build *build, const struct root *root,
                              struct blob_input *disk_out, struct error *err);
