/* The inventory names each locked package, so other code must not take a package's place unseen. */
#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/inputs/installed.h"
#include "builder/local/naming.h"
#include "builder/root/assembly.h"

struct overrides {
    struct assembly *assembly;
    struct map named; /* the paths of files that an entry's `to` names */
    struct strings seen, unseen;
    const struct node *first_old, *first_new; /* of the unseen */
};

static bool is_locked(const struct origin *origin)
{
    return origin->kind == ORIGIN_PACKAGE || origin->kind == ORIGIN_PIP ||
           origin->kind == ORIGIN_NPM;
}

static bool is_own(const struct origin *origin)
{
    return origin_rank(origin) >= origin_rank(&(struct origin){ORIGIN_LOCAL, ""});
}

static void add(struct overrides *overrides, const struct node *old, const struct node *new)
{
    struct assembly *assembly = overrides->assembly;
    bool is_seen = map_get(&overrides->named, new->path) ||
                   strings_contain(&assembly->spec->allow, "override");

    *list_push(assembly->arena, is_seen ? &overrides->seen : &overrides->unseen) = new->path;
    if (!is_seen && !overrides->first_old) {
        overrides->first_old = old;
        overrides->first_new = new;
    }
}

/* Node takes the nearest node_modules, and in it NAME.js before the folder NAME. */
static const struct node *shadowed_by(const struct tree *tree, const struct node *node)
{
    AUTO_ARENA struct arena arena = {0};
    const struct node *modules = node->parent->name[0] == '@' ? node->parent->parent : node->parent;

    if (!text_equal(modules->name, "node_modules") || node->name[0] == '@' || node->name[0] == '.')
        return NULL;

    char *name = arena_text(&arena, node_path_from(node, modules));
    if (node->type != NODE_FOLDER && strchr(node->name, '.'))
        *strrchr(name, '.') = '\0';
    for (const struct node *above = modules->parent; above; above = above->parent) {
        const struct node *package = tree_find(
            tree, tree_join(&arena, above->path, path_join(&arena, "node_modules", name)));
        if (package && package->origin->kind == ORIGIN_NPM)
            return package;
    }
    return NULL;
}

/* Where Python looks before it looks among the installed packages. */
static struct strings python_path(const struct assembly *assembly)
{
    const struct root *root = assembly->root;
    const char *variable = sources_variable(root, "PYTHONPATH");
    struct strings folders = strings_split(assembly->arena, variable ? variable : "", ":");

    LIST_EACH (argument, &root->command) {
        if (text_equal(*argument, "-m") || text_equal(*argument, "-c"))
            *list_push(assembly->arena, &folders) = ".";
        else if (text_ends_with(*argument, ".py"))
            *list_push(assembly->arena, &folders) = path_parent(assembly->arena, *argument);
    }
    LIST_EACH (folder, &folders)
        *folder = path_join(assembly->arena, root->workdir, *folder);
    strings_sort_unique(&folders);
    return folders;
}

/* The name by which Python imports NODE, or NULL. Careless wheels install their tests too. */
static const char *module_name(const struct tree *tree, const struct node *node)
{
    if (text_ends_with(node->name, ".py"))
        return arena_copy(tree->arena, node->name, strlen(node->name) - strlen(".py"));
    if (node->type != NODE_FOLDER ||
        strstr(" test tests docs examples ", arena_printf(tree->arena, " %s ", node->name)))
        return NULL;
    return tree_find(tree, tree_join(tree->arena, node->path, "__init__.py")) ? node->name : NULL;
}

/* As after `pip install --target .` on the host. */
static void find_python_shadows(struct overrides *overrides)
{
    const struct tree *tree = overrides->assembly->tree;
    struct strings folders = python_path(overrides->assembly);
    struct map locked = {0};

    if (folders.count == 0)
        return;
    TREE_EACH (node, tree->top) {
        const char *name = is_locked(node->origin) && installed_is_site(node->parent)
                               ? module_name(tree, node)
                               : NULL;
        if (name && !text_equal(name, "__init__"))
            map_put(tree->arena, &locked, name, node);
    }
    LIST_EACH (path, &folders) {
        const struct node *folder = tree_resolve(tree, *path);
        for (struct node *node = folder ? node_children(folder) : NULL; node; node = node->next) {
            const char *name = is_own(node->origin) ? module_name(tree, node) : NULL;
            if (name && map_get(&locked, name))
                add(overrides, map_get(&locked, name), node);
        }
    }
}

static void find_all(struct overrides *overrides)
{
    const struct assembly *assembly = overrides->assembly;

    /* What a package has in these two is there to be changed. */
    LIST_EACH (change, &assembly->tree->displaced)
        if (is_locked(change->old->origin) && is_own(change->new->origin) &&
            !path_is_within(change->old->path, "/etc") &&
            !path_is_within(change->old->path, "/var"))
            add(overrides, change->old, change->new);
    find_python_shadows(overrides);
    if (!assembly->spec->npm)
        return;
    TREE_EACH (node, assembly->tree->top) {
        const struct node *package =
            is_own(node->origin) ? shadowed_by(assembly->tree, node) : NULL;
        if (package)
            add(overrides, package, node);
    }
}

bool overrides_check(struct assembly *assembly, struct error *err)
{
    struct overrides overrides = {.assembly = assembly};
    struct arena *arena = assembly->arena;

    if (assembly->build->is_rebuild)
        return true;
    LIST_EACH (file, &assembly->spec->files) {
        const struct node *node = tree_resolve_parent(assembly->tree, file->to);
        if (node && node->type != NODE_FOLDER)
            map_put(arena, &overrides.named, node->path, node);
    }
    find_all(&overrides);
    if (overrides.seen.count > 0)
        message_note("as the spec says, these take the place of a locked package's files: %s",
                     naming_some(arena, &overrides.seen));
    if (!overrides.first_old)
        return true;
    error_set(err, ERROR_INVALID, "%s would override %s, which the inventory names as locked: %s",
              origin_describe(arena, overrides.first_new->origin),
              origin_describe(arena, overrides.first_old->origin),
              naming_some(arena, &overrides.unseen));
    return error_help(err,
                      "leave those files out, as with `exclude`; or if they are meant to, give "
                      "each an entry in `files`, or add override to `allow`");
}
