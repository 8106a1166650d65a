/* Where each local path lies in the tree of local files. */
#include "base/folder.h"
#include "base/text.h"
#include "builder/local/leftovers.h"
#include "builder/local/local.h"
#include "spec/project/glob.h"

/* A tree has no "..", so this name stands for it in keys. */
#define PARENT_KEY "/%2E%2E"

/* Beneath this name lies what a path leads to, where the tree holds a link on the way as a link. */
#define FOLLOWED_KEY "/%followed"

/* A path's depth follows this, so that none lies on the way to another. */
#define IGNORED_KEY "/%ignored-"

const char *local_key(struct arena *arena, const char *from)
{
    struct strings parts = strings_split(arena, from, "/");
    const char *key = "";

    LIST_EACH (part, &parts)
        if (!text_equal(*part, "."))
            key = text_equal(*part, "..") ? arena_printf(arena, "%s%s", key, PARENT_KEY)
                                          : arena_printf(arena, "%s/%s", key, *part);
    return *key ? key : "/";
}

static bool meets_link(const struct tree *local, const char *key)
{
    for (; !text_equal(key, "/"); key = path_parent(local->arena, key)) {
        const struct node *node = tree_find(local, key);
        if (node)
            return node->type == NODE_LINK;
    }
    return false;
}

const char *local_followed_key(const struct tree *local, const char *key)
{
    while (meets_link(local, key))
        key = arena_printf(local->arena, "%s%s", FOLLOWED_KEY, key);
    return key;
}

const char *local_ignored_key(struct arena *arena, const char *key)
{
    return arena_printf(arena, "%s%zu%s", IGNORED_KEY, strings_split(arena, key, "/").count, key);
}

const struct node *local_node(const struct tree *local, const char *from)
{
    const char *key = local_followed_key(local, local_key(local->arena, from));
    const struct node *apart = tree_find(local, local_ignored_key(local->arena, key));

    return apart ? apart : tree_find(local, key);
}

bool local_leaves_out(const char *relative)
{
    static const char any_ignored[] = IGNORED_KEY "[1-9]*";

    /* The first two differ between two checkouts of the same sources. */
    static const char *names[] = {".git", "__pycache__", PARENT_KEY, FOLLOWED_KEY, any_ignored};
    static const struct strings patterns = {names, COUNT_OF(names), COUNT_OF(names)};

    return glob_excludes(&patterns, relative) || leftovers_match_name(relative);
}
