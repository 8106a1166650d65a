/* Taking things out of a root. */
#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/local/naming.h"
#include "builder/root/assembly.h"
#include "spec/project/exclusions.h"
#include "spec/project/glob.h"
#include "spec/project/glob_index.h"
#include "spec/yaml/edit.h"

/* Translations go too: they are never used in the one locale that a root has. */
static const char *const documentation[] = {
    "/usr/share/bash-completion", "/usr/share/bug",  "/usr/share/doc",
    "/usr/share/doc-base",        "/usr/share/info", "/usr/share/lintian",
    "/usr/share/locale",          "/usr/share/man",
};

/* A copyright file stays, and so does a link by which a package shares another's. */
static bool is_licence(const struct node *node)
{
    return text_equal(node->name, "copyright") ||
           (node->type == NODE_LINK && text_equal(node->parent->path, "/usr/share/doc"));
}

static void remove_packaged(struct tree *tree, struct node *node)
{
    for (struct node *child = node_children(node); child; child = child->next)
        remove_packaged(tree, child);
    if (node->origin->kind == ORIGIN_PACKAGE && !node->first_child && !is_licence(node))
        tree_remove(tree, node);
}

void remove_documentation(struct assembly *assembly)
{
    struct node *selectors = tree_find(assembly->tree, "/etc/alternatives");

    for (size_t i = 0; i < COUNT_OF(documentation); i++) {
        struct node *folder = tree_find(assembly->tree, documentation[i]);
        if (folder)
            remove_packaged(assembly->tree, folder);
    }
    for (struct node *link = selectors ? node_children(selectors) : NULL; link; link = link->next)
        if (!tree_resolve(assembly->tree, link->path))
            remove_packaged(assembly->tree, link);
}

struct remove_nodes LIST_OF(struct node *);

/* The patterns that begin with one folder. One walk of it serves them all. */
struct remove_group {
    const char *folder;
    struct strings rests; /* what follows the folder in each */
    struct LIST_OF(
        struct remove_nodes) matches; /* for each, the nodes that no earlier one matches */
    bool is_deep, is_walked;
};

struct remove_pattern {
    const char *pattern;
    struct remove_group *group;
    size_t position;
};

/* Splits PATTERN before the first name with a wildcard. */
static struct remove_pattern plan_removal(struct arena *arena, struct map *groups,
                                          const char *pattern)
{
    const char *rest = (const char *)memrchr(pattern, '/', strcspn(pattern, "*?[\\")) + 1;
    const char *folder = arena_copy(arena, pattern, (size_t)(rest - pattern));
    struct remove_group *group = map_get(groups, folder);

    if (!group) {
        group = arena_new(arena, struct remove_group);
        group->folder = folder;
        map_put(arena, groups, folder, group);
    }
    group->is_deep |= strchr(rest, '/') || strstr(rest, "**");
    *list_push(arena, &group->rests) = rest;
    *list_push(arena, &group->matches) = (struct remove_nodes){0};
    return (struct remove_pattern){pattern, group, group->rests.count - 1};
}

static void walk_group(struct arena *arena, struct remove_group *group, const struct node *folder)
{
    struct glob_index *index = glob_index_new(arena, &group->rests);

    group->is_walked = true;
    for (struct node *node = node_children(folder); node;
         node = group->is_deep ? node_after(node, folder) : node->next) {
        const char *path = node_path_from(node, folder);
        const struct glob_candidates *found = glob_index_find(index, path);
        size_t first = SIZE_MAX;

        LIST_EACH (position, found)
            if (*position < first && glob_matches(group->rests.items[*position], path))
                first = *position;
        if (first != SIZE_MAX)
            *list_push(arena, &group->matches.items[first]) = node;
    }
}

static bool is_local_file(const struct node *node)
{
    return node->type == NODE_FILE && node->origin->kind == ORIGIN_LOCAL;
}

static const struct node *first_local_file(const struct node *top)
{
    TREE_EACH (node, top)
        if (is_local_file(node))
            return node;
    return is_local_file(top) ? top : NULL;
}

/* The entry that put the local FILE in the root, and in *TOP_OUT what its `to` became. */
static const struct spec_file *entry_of(const struct assembly *assembly, const struct node *file,
                                        const struct node **top_out)
{
    LIST_EACH (entry, &assembly->spec->files) {
        *top_out =
            entry->from == file->origin->name ? tree_resolve(assembly->tree, entry->to) : NULL;
        if (*top_out && path_is_within(file->path, (*top_out)->path))
            return entry;
    }
    return NULL;
}

static void advise_exclusion(const struct assembly *assembly, const char *pattern,
                             const struct node *match, const struct node *file, struct error *err)
{
    const struct node *top = NULL;
    const struct spec_file *entry = entry_of(assembly, file, &top);

    if (!entry || path_is_within(top->path, match->path)) {
        error_record_help(err, "drop the entry with `from: %s` instead",
                          text_printable(file->origin->name).s);
        return;
    }
    const char *exclusion =
        exclusion_for_removal(assembly->arena, entry, pattern, node_path_from(match, top));
    error_record_help(err, "add %s to the `exclude` of `from: %s` instead; `hutch lint --fix` does",
                      text_printable(yaml_scalar(assembly->arena, exclusion)).s,
                      text_printable(entry->from).s);
}

/* An image's source holds every local file that was taken, whatever became of it. */
static bool check_not_local(const struct assembly *assembly, const char *pattern,
                            const struct node *match, bool *was_told, struct error *err)
{
    const struct node *file = *was_told ? NULL : first_local_file(match);

    if (!file)
        return true;
    *was_told = true;
    error_record(err, ERROR_INVALID, "`remove` names %s, but %s would stay in the image's source",
                 text_printable(pattern).s, text_printable(file->path).s);
    advise_exclusion(assembly, pattern, match, file, err);
    return assembly_tolerates(assembly, err);
}

/* A pattern may remove a link by which a later one would reach its folder, so order counts. */
bool remove_named(struct assembly *assembly, struct map *used, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct LIST_OF(struct remove_pattern) removals = {0};
    struct map groups = {0};
    bool was_told = false;

    LIST_EACH (pattern, &assembly->spec->remove)
        *list_push(&arena, &removals) = plan_removal(&arena, &groups, *pattern);
    LIST_EACH (removal, &removals) {
        const struct node *folder = tree_resolve(assembly->tree, removal->group->folder);

        if (!folder)
            continue;
        if (!removal->group->is_walked)
            walk_group(&arena, removal->group, folder);
        LIST_EACH (match, &removal->group->matches.items[removal->position]) {
            if (tree_find(assembly->tree, (*match)->path) != *match)
                continue;
            if (!check_not_local(assembly, removal->pattern, *match, &was_told, err))
                return false;
            tree_remove(assembly->tree, *match);
            map_put(assembly->arena, used, removal->pattern, removal->pattern);
        }
    }
    return true;
}

/* Whether one of IDLE is a path of ENTRY's on the host, where a path in the guest is due. */
static bool check_aim(const struct assembly *assembly, const struct spec_file *entry,
                      const struct strings *idle, struct glob_index *index, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct node *top = tree_resolve(assembly->tree, entry->to);

    if (entry->source != SOURCE_LOCAL || !top)
        return true;
    TREE_EACH (node, top) {
        const char *inner = node_path_from(node, top),
                   *outer = path_join(&arena, entry->from, inner);
        const struct glob_candidates *found = glob_index_find(index, outer);

        LIST_EACH (position, found) {
            const char *pattern = idle->items[*position];
            const struct node *file = glob_matches(pattern, inner) || glob_matches(pattern, outer)
                                          ? first_local_file(node)
                                          : NULL;
            if (!file)
                continue;
            error_record(err, ERROR_INVALID, "`remove` names %s, which does not remove %s",
                         text_printable(pattern).s, text_printable(node->path).s);
            advise_exclusion(assembly, pattern, node, file, err);
            return assembly_tolerates(assembly, err);
        }
    }
    return true;
}

bool remove_check_unused(struct assembly *assembly, const struct map *used, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings idle = {0};

    LIST_EACH (pattern, &assembly->spec->remove)
        if (!map_get(used, *pattern))
            *list_push(&arena, &idle) = *pattern;
    if (idle.count == 0)
        return true;

    struct glob_index *index = glob_index_new(&arena, &idle);
    LIST_EACH (entry, &assembly->spec->files)
        if (!check_aim(assembly, entry, &idle, index, err))
            return false;
    message_warning("`remove` names %s, which matches nothing in the root",
                    naming_some(&arena, &idle));
    return true;
}
