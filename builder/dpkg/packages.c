/* Laying Debian packages into one tree, by dpkg's rules. */
#include "builder/dpkg/packages.h"

#include <string.h>

#include "base/text.h"
#include "builder/dpkg/maintainer.h"

static bool merge_usr(struct tree *tree, struct error *err)
{
    static const char *const folders[] = {"usr/bin", "usr/sbin", "usr/lib", "usr/lib64"};
    const struct origin *origin = origin_new(tree->arena, ORIGIN_GENERATED, "merged /usr");
    const struct node folder = node_folder(origin);

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const struct node link = node_link(folders[i], origin);

        if (!tree_add(tree, folders[i], &folder, TREE_KEEP | TREE_FOLLOW, err) ||
            !tree_add(tree, strchr(folders[i], '/'), &link, TREE_KEEP, err))
            return false;
    }
    return true;
}

/* Whether PACKAGE may take PATH from RIVAL: it says that it replaces it, or diverts that path. */
static bool prevails(const struct package_file *package, const struct package_file *rival,
                     const char *path, bool *prevails_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *control = NULL, *preinst = NULL;

    if (!package_control_text(&arena, package, "control", &control, err) ||
        !package_control_text(&arena, package, "preinst", &preinst, err))
        return false;

    const char *field = strstr(control, "\nReplaces:");
    field = field ? arena_copy(&arena, field + 1, strcspn(field + 1, "\n")) : "";
    struct strings replaced = strings_split(&arena, field, " ,:(");
    *prevails_out = strings_contain(&replaced, rival->name) || maintainer_diverts(preinst, path);
    return true;
}

static bool choose_rule(const struct package_files *packages, const struct package_file *package,
                        const struct node *old, const struct node *new, unsigned *rule_out,
                        struct error *err)
{
    bool new_prevails = false, old_prevails = false;

    *rule_out = TREE_RANKED;
    if (!old || (old->type == NODE_FOLDER && new->type == NODE_FOLDER))
        return true;
    LIST_EACH (rival, packages)
        if (rival->origin == old->origin &&
            (!prevails(package, rival, old->path, &new_prevails, err) ||
             !prevails(rival, package, old->path, &old_prevails, err)))
            return false;

    /* dpkg never puts a link in a folder's place. */
    if (old_prevails || (old->type == NODE_FOLDER && new->type == NODE_LINK))
        *rule_out = TREE_KEEP;
    else if (new_prevails && old->type != NODE_FOLDER)
        *rule_out = TREE_REPLACE;
    return true;
}

/* A link to another package's folder may come before the folder itself does. */
static bool is_folder_at_early_link(const struct tree *tree, const struct node *old,
                                    const struct node *new)
{
    return old && old->type == NODE_LINK && new->type == NODE_FOLDER &&
           !tree_resolve(tree, old->path);
}

static bool lay_package(struct tree *tree, const struct package_files *packages,
                        const struct package_file *package, struct error *err)
{
    TREE_EACH (shipped, package->files) {
        const char *path = node_path_from(shipped, package->files) - 1;
        const struct node *old = tree_resolve_parent(tree, path);
        struct node node = *shipped;
        unsigned rule = 0;

        node.origin = package->origin;
        if (is_folder_at_early_link(tree, old, &node))
            continue;
        if (!choose_rule(packages, package, old, &node, &rule, err) ||
            !tree_add(tree, path, &node, rule | TREE_FOLLOW, err))
            return false;
    }
    return true;
}

bool packages_install(struct tree *tree, const char *cache, struct package_files *packages,
                      struct error *err)
{
    if (packages->count == 0)
        return true;
    if (!packages_unpack(tree->arena, cache, packages, err) || !merge_usr(tree, err))
        return false;
    LIST_EACH (package, packages)
        if (!lay_package(tree, packages, package, err))
            return false;
    return maintainer_apply(tree, packages, err);
}
