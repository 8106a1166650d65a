/* Finding, adding and removing the nodes of a tree. */
#include "builder/tree/tree.h"

#include <string.h>

#include "base/text.h"

/* As many links as Linux follows in one path. */
#define LINKS_MAX 40

struct tree *tree_new(struct arena *arena)
{
    struct tree *tree = arena_new(arena, struct tree);

    tree->arena = arena;
    tree->top = arena_new(arena, struct node);
    *tree->top = (struct node){.type = NODE_FOLDER, .mode = 0755, .path = "/", .name = ""};
    map_put(arena, &tree->by_path, "/", tree->top);
    return tree;
}

struct node *tree_find(const struct tree *tree, const char *path)
{
    return map_get(&tree->by_path, path);
}

static bool fits(const struct node *folder, size_t name_length)
{
    return name_length <= TREE_NAME_MAX && strlen(folder->path) + 1 + name_length <= TREE_PATH_MAX;
}

static struct node *find_child(const struct tree *tree, const struct node *folder,
                               struct bytes name)
{
    char path[TREE_PATH_MAX + 1];

    if (!fits(folder, name.size))
        return NULL;
    char *end = stpcpy(stpcpy(path, folder->parent ? folder->path : ""), "/");
    *(char *)mempcpy(end, name.data, name.size) = '\0';
    return tree_find(tree, path);
}

static struct node *attach(struct tree *tree, struct node *folder, const char *name,
                           const struct node *like)
{
    struct node *node = arena_new(tree->arena, struct node);

    *node = *like;
    node->path = tree_join(tree->arena, folder->path, name);
    node->name = strrchr(node->path, '/') + 1;
    node->parent = folder;
    node->previous = folder->last_child;
    node->first_child = node->last_child = node->next = NULL;
    node->is_unsorted = false;

    if (node->previous && strcmp(node->previous->name, name) > 0)
        folder->is_unsorted = true;
    *(node->previous ? &node->previous->next : &folder->first_child) = node;
    folder->last_child = node;
    map_put(tree->arena, &tree->by_path, node->path, node);
    tree->count++;
    return node;
}

void tree_remove(struct tree *tree, struct node *node)
{
    while (node->first_child)
        tree_remove(tree, node->first_child);
    if (!node->parent)
        return;

    /* The node keeps its own links, so that a loop can go on from it. */
    *(node->previous ? &node->previous->next : &node->parent->first_child) = node->next;
    *(node->next ? &node->next->previous : &node->parent->last_child) = node->previous;
    map_put(tree->arena, &tree->by_path, node->path, NULL);
    tree->count--;
}

struct tree_traversal {
    const struct tree *tree;
    unsigned links_left;
    struct tree *growing; /* the same tree if missing folders are to be made, else NULL */
    const struct origin *origin;
    const struct node *obstacle; /* the file or link at which the walk failed */
};

static struct node *walk_path(struct tree_traversal *walk, struct node *at, struct bytes path);

static struct node *walk_name(struct tree_traversal *walk, struct node *at, struct bytes name)
{
    if (at->type != NODE_FOLDER) {
        walk->obstacle = at;
        return NULL;
    }
    if (name.size <= 2 && memcmp(name.data, "..", name.size) == 0)
        return name.size == 2 && at->parent ? at->parent : at;

    struct node *child = find_child(walk->tree, at, name);
    if (!child && walk->growing && fits(at, name.size)) {
        struct node folder = node_folder(walk->origin);
        child = attach(walk->growing, at, arena_copy(walk->growing->arena, name.data, name.size),
                       &folder);
    }
    if (!child || child->type != NODE_LINK)
        return child;
    if (walk->links_left == 0) {
        walk->obstacle = child;
        return NULL;
    }
    walk->links_left--;
    return walk_path(walk, *child->target == '/' ? walk->tree->top : at,
                     bytes_of_text(child->target));
}

static struct node *walk_path(struct tree_traversal *walk, struct node *at, struct bytes path)
{
    for (size_t start = 0; at && start < path.size;) {
        const char *slash = memchr(path.data + start, '/', path.size - start);
        size_t end = slash ? (size_t)(slash - path.data) : path.size;

        at = walk_name(walk, at, (struct bytes){path.data + start, end - start});
        start = end + 1;
    }
    return at;
}

static struct node *resolve(const struct tree *tree, struct bytes path)
{
    return walk_path(&(struct tree_traversal){.tree = tree, .links_left = LINKS_MAX}, tree->top,
                     path);
}

struct node *tree_resolve(const struct tree *tree, const char *path)
{
    return resolve(tree, bytes_of_text(path));
}

struct node *tree_resolve_parent(const struct tree *tree, const char *path)
{
    struct node *exact = tree_find(tree, path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

    if (exact)
        return exact;
    struct node *folder = resolve(tree, (struct bytes){path, (size_t)(name - path)});
    return folder && *name ? find_child(tree, folder, bytes_of_text(name)) : folder;
}

/* The folder that is to hold the clean PATH, made if need be. */
static bool reach_parent(struct tree *tree, const char *path, const struct origin *origin,
                         unsigned flags, struct node **folder_out, struct error *err)
{
    struct tree_traversal walk = {tree, flags & TREE_FOLLOW ? LINKS_MAX : 0, tree, origin, NULL};
    struct node *folder =
        walk_path(&walk, tree->top, (struct bytes){path, (size_t)(strrchr(path, '/') - path)});
    const struct node *obstacle = folder ? folder : walk.obstacle;

    if (folder && folder->type == NODE_FOLDER) {
        *folder_out = folder;
        return true;
    }
    if (!obstacle)
        return error_set(err, ERROR_INVALID, "%s is too long once its links are followed",
                         text_printable(path).s);
    return error_set(err, ERROR_INVALID, "%s lies behind %s, which is %s from %s",
                     text_printable(path).s, text_printable(obstacle->path).s,
                     obstacle->type == NODE_FILE ? "a file"
                     : flags & TREE_FOLLOW       ? "a loop of links"
                                                 : "a link",
                     origin_describe(tree->arena, obstacle->origin));
}

static bool is_same(const struct node *a, const struct node *b)
{
    if (a->type != b->type)
        return false;
    if (a->type == NODE_LINK)
        return text_equal(a->target, b->target);
    return digest_equal(&a->digest, &b->digest) && (a->mode & 0100) == (b->mode & 0100);
}

static bool refuse_claim(struct tree *tree, const struct node *old, const struct node *new,
                         struct error *err)
{
    static const char *const types[] = {"a folder", "a file", "a link"};

    return error_set(err, ERROR_INVALID, "two sources claim %s: %s from %s, and %s from %s",
                     text_printable(old->path).s, types[old->type],
                     origin_describe(tree->arena, old->origin), types[new->type],
                     origin_describe(tree->arena, new->origin));
}

static unsigned ranked_rule(const struct node *old, const struct node *new)
{
    int lead = origin_rank(new->origin) - origin_rank(old->origin);

    if (lead < 0)
        return TREE_KEEP;
    return lead > 0 && !old->first_child ? TREE_REPLACE : 0;
}

/* Puts NEW in FOLDER. *PLACED_OUT is what then stands for it, or NULL if another node won. */
static bool place(struct tree *tree, struct node *folder, const char *name, const struct node *new,
                  unsigned flags, struct node **placed_out, struct error *err)
{
    struct node *old = *name ? find_child(tree, folder, bytes_of_text(name)) : folder;

    *placed_out = NULL;
    if (!fits(folder, strlen(name)))
        return error_set(err, ERROR_INVALID, "%s in %s makes a path longer than Linux allows",
                         text_printable(name).s, text_printable(folder->path).s);
    if (old && new->type == NODE_FOLDER) {
        struct node *same = flags & TREE_FOLLOW ? tree_resolve(tree, old->path) : old;
        if (same && same->type == NODE_FOLDER) {
            if (flags & TREE_REPLACE)
                same->mode = new->mode;
            *placed_out = same;
            return true;
        }
    }
    bool is_ranked = old && (flags & TREE_RANKED);
    if (is_ranked)
        flags = ranked_rule(old, new);
    if (old && (flags & TREE_KEEP))
        return true;
    if (old && (!(flags & TREE_REPLACE) || old == tree->top))
        return is_same(old, new) || refuse_claim(tree, old, new, err);
    if (old)
        tree_remove(tree, old);
    *placed_out = attach(tree, folder, name, new);
    if (is_ranked && old->type != NODE_FOLDER && !is_same(old, new))
        *list_push(tree->arena, &tree->displaced) = (struct displacement){old, *placed_out};
    return true;
}

static bool copy_into(struct tree *tree, struct node *folder, const char *name,
                      const struct node *from, const struct origin *origin, unsigned flags,
                      struct error *err)
{
    struct node copy = *from, *placed = NULL;

    copy.origin = origin ? origin : from->origin;
    if (!place(tree, folder, name, &copy, flags, &placed, err))
        return false;
    for (const struct node *child = node_children(from); placed && child; child = child->next)
        if (!copy_into(tree, placed, child->name, child, origin, flags, err))
            return false;
    return true;
}

bool tree_graft(struct tree *tree, const char *path, const struct node *from,
                const struct origin *origin, unsigned flags, struct error *err)
{
    char clean[TREE_PATH_MAX + 1];
    struct node *folder = NULL;

    return tree_clean_into(clean, path, err) &&
           reach_parent(tree, clean, origin ? origin : from->origin, flags, &folder, err) &&
           copy_into(tree, folder, strrchr(clean, '/') + 1, from, origin, flags, err);
}

bool tree_add(struct tree *tree, const char *path, const struct node *node, unsigned flags,
              struct error *err)
{
    struct node alone = *node;

    alone.first_child = NULL;
    alone.is_unsorted = false;
    return tree_graft(tree, path, &alone, NULL, flags, err);
}
