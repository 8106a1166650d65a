/*
 * A file tree in memory. Nodes refer to their content, so a tree costs a few hundred bytes a file
 * whatever the files hold. There are no owners, times, attributes or devices: none reaches a root.
 *
 * Paths are bytes, absolute and clean: "/", "/usr/bin/jq". Links are followed inside the tree only.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/map.h"

/* Linux's own limits on a path and on one name in it. */
#define TREE_PATH_MAX 4095
#define TREE_NAME_MAX 255

enum origin_kind {
    ORIGIN_GENERATED, /* by hutch; the name says what: "bytecode", "alternatives" */
    ORIGIN_GUEST,     /* init and the other guest programs */
    ORIGIN_PACKAGE,   /* the name is the Debian package's */
    ORIGIN_LOCAL,     /* the name is the entry's `from` */
    ORIGIN_GIT,
    ORIGIN_URL,
    ORIGIN_IMAGE,
    ORIGIN_BASE,
    ORIGIN_PIP,
    ORIGIN_NPM,
    ORIGIN_STEP, /* the name is the build step's number, from 1 */
};

struct origin {
    enum origin_kind kind;
    const char *name;
};

const struct origin *origin_new(struct arena *arena, enum origin_kind kind, const char *name);

/* One word, such as "package"; and a phrase for messages, such as "package libc6". */
const char *origin_kind_name(enum origin_kind kind);
const char *origin_describe(struct arena *arena, const struct origin *origin);

/* From low to high: the base, packages, generated files, pip and npm, `files`, steps, init. */
int origin_rank(const struct origin *origin);

/* Where a file's bytes are: in memory, or else from OFFSET on in a file of the host. */
struct content {
    const char *memory;
    const char *file;
    uint64_t offset;
    uint64_t tail_offset, tail_size; /* the last bytes may lie apart, as they do in EROFS */
    uint64_t stamp; /* for a file that others may write: its content_stamp() when it was hashed */
};

enum node_type { NODE_FOLDER, NODE_FILE, NODE_LINK };

struct node {
    enum node_type type;
    uint32_t mode;               /* permissions with setuid, setgid and sticky bits */
    const char *target;          /* of a link */
    uint64_t size;               /* of a file */
    struct digest digest;        /* of a file */
    struct content content;      /* of a file; see content.h */
    const struct origin *origin; /* may be NULL, except in a finished root */

    /* The tree sets the rest. */
    const char *path, *name;
    struct node *parent, *first_child, *last_child, *previous, *next;
    bool is_unsorted;
};

/* Values for tree_add(). CONTENT and TARGET are not copied. */
struct node node_folder(const struct origin *origin);
struct node node_file(struct bytes content, uint32_t mode, const struct origin *origin);
struct node node_link(const char *target, const struct origin *origin);

/* A file or link that lost its path to other content of a higher rank. */
struct displacement {
    const struct node *old, *new;
};

struct tree {
    struct arena *arena;
    struct node *top; /* the folder "/" */
    struct map by_path;
    size_t count; /* of nodes, without the top */
    struct LIST_OF(struct displacement) displaced;
};

ALLOCATES struct tree *tree_new(struct arena *arena);

/* Makes "./a//b/" into "/a/b". ".." and anything past the limits above are errors. */
MUST_USE bool tree_clean_path(struct arena *arena, const char *path, const char **clean_out,
                              struct error *err);
MUST_USE bool tree_clean_into(char clean[static TREE_PATH_MAX + 1], const char *path,
                              struct error *err);

/* NAME, which may have several parts, beneath the clean path FOLDER. */
const char *tree_join(struct arena *arena, const char *folder, const char *name);

/* What follows the last slash of any PATH, or all of it. */
const char *tree_last_name(const char *path);

/* The node at a clean path, or NULL. No link is followed. */
struct node *tree_find(const struct tree *tree, const char *path);

/* What opening PATH would reach in a guest with this root: never a link. NULL if nothing. */
struct node *tree_resolve(const struct tree *tree, const char *path);

/* The same, but if the last part of PATH is a link, the link itself. */
struct node *tree_resolve_parent(const struct tree *tree, const char *path);

/*
 * What to do where a path is taken. Two folders always merge, and two equal files or links are
 * one; without a flag, anything else is an error that names both origins.
 */
enum {
    TREE_REPLACE = 1 << 0, /* the new node wins, and takes away all beneath the old one */
    TREE_KEEP = 1 << 1,    /* the old node wins */

    /*
     * Follows links on the way to the path, and lets a link to a folder stand for that folder: so
     * /lib/x lands in /usr/lib, and /lib stays a link. Without it, a link on the way is an error.
     */
    TREE_FOLLOW = 1 << 2,

    /* The node whose origin has the higher rank wins, but nothing displaces a folder in use. */
    TREE_RANKED = 1 << 3,
};

/* Adds a copy of NODE, without its children, and any missing parents. PATH is cleaned first. */
MUST_USE bool tree_add(struct tree *tree, const char *path, const struct node *node, unsigned flags,
                       struct error *err);

/*
 * Adds a copy of FROM, a node of another tree, and of all beneath it, at PATH. The copies get
 * ORIGIN unless that is NULL. They share text and content with the other tree's arena.
 */
MUST_USE bool tree_graft(struct tree *tree, const char *path, const struct node *from,
                         const struct origin *origin, unsigned flags, struct error *err);

/* Removes NODE and all beneath it. A loop may remove the node that it is visiting. */
void tree_remove(struct tree *tree, struct node *node);

/* Visits all beneath the node FOLDER, parents first, names in byte order: (node, tree->top). */
#define TREE_EACH(each, folder) \
    for (struct node * (each) = node_children(folder); (each); \
         (each) = node_after((each), (folder)))
struct node *node_after(const struct node *node, const struct node *folder);

/* The first child in byte order, or NULL; `next` leads to the others. */
struct node *node_children(const struct node *folder);

/* NODE's path from FOLDER, which is above it, without a leading slash. */
const char *node_path_from(const struct node *node, const struct node *folder);

/* Covers the names, types, modes, targets and content beneath FOLDER; not the origins. */
struct digest tree_digest(const struct node *folder);
