/* What a root of packages gets, or loses, so that it is like a Debian system that has booted. */
#include <string.h>

#include "base/text.h"
#include "builder/root/assembly.h"
#include "builder/tree/content.h"

#define KIT_STRAYS "root/stray-links"
#define TMPFILES "/usr/lib/tmpfiles.d"

bool installation_drop_strays(struct assembly *assembly, struct error *err)
{
    struct strings paths;

    if (!kit_lines(assembly->arena, assembly->build->kit, KIT_STRAYS, &paths, err))
        return false;
    LIST_EACH (path, &paths) {
        struct node *link = tree_find(assembly->tree, *path);
        if (link && link->type == NODE_LINK && link->origin->kind == ORIGIN_PACKAGE)
            tree_remove(assembly->tree, link);
    }
    return true;
}

/* A base says for itself what it is, if it says anything. */
static bool name_the_system(struct assembly *assembly, struct error *err)
{
    const struct origin *origin = origin_new(assembly->arena, ORIGIN_GENERATED, "system's name");
    const char *folder = assembly->packages.count > 0 ? "root/debian/" : "root/bare/";

    if (tree_resolve(assembly->tree, "/etc/os-release") ||
        (assembly->spec->base && tree_resolve(assembly->tree, "/usr/lib/os-release")))
        return true;
    LIST_EACH (file, &assembly->build->kit->files) {
        struct node node = node_file(file->content, 0644, origin);
        if (text_starts_with(file->name, folder) &&
            !tree_add(assembly->tree,
                      tree_join(assembly->arena, "/etc", tree_last_name(file->name)), &node,
                      TREE_KEEP | TREE_FOLLOW, err))
            return false;
    }
    return true;
}

static bool add_run_folder(struct assembly *assembly, const char *path, struct error *err)
{
    struct node folder =
        node_folder(origin_new(assembly->arena, ORIGIN_GENERATED, "folders in /run"));
    struct node *shipped = tree_find(assembly->tree, path);

    /* Nothing of a package's stays in /run. */
    if (shipped && shipped->origin->kind == ORIGIN_PACKAGE)
        shipped->origin = folder.origin;
    return tree_add(assembly->tree, path, &folder, TREE_KEEP | TREE_FOLLOW, err);
}

/* The folders directly in /run that the lines of a tmpfiles.d(5) file make, such as a socket's. */
static bool add_run_folders(struct assembly *assembly, const struct node *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text;

    if (!content_read(&arena, file, MIB, &text, err))
        return false;

    struct strings lines = strings_split(&arena, text.data, "\n");
    LIST_EACH (line, &lines) {
        struct strings words = strings_split(&arena, *line, " \t");
        if (words.count < 2 ||
            !(text_equal(words.items[0], "d") || text_equal(words.items[0], "D")))
            continue;

        const char *path = words.items[1] + (text_starts_with(words.items[1], "/var/") ? 4 : 0);
        if (text_starts_with(path, "/run/") && !strpbrk(path + strlen("/run/"), "/%.") &&
            !add_run_folder(assembly, path, err))
            return false;
    }
    return true;
}

bool installation_complete(struct assembly *assembly, struct error *err)
{
    const struct node *folder = tree_resolve(assembly->tree, TMPFILES);

    for (const struct node *file = folder ? node_children(folder) : NULL; file; file = file->next)
        if (file->type == NODE_FILE && file->origin->kind == ORIGIN_PACKAGE &&
            !add_run_folders(assembly, file, err))
            return false;
    return (assembly->packages.count == 0 || add_run_folder(assembly, "/run/lock", err)) &&
           name_the_system(assembly, err);
}
