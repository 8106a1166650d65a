/* From the paths that a user names to a mark for each change. */
#include "workspace/selection.h"

#include "base/folder.h"
#include "base/text.h"

struct wanted_path {
    const char *path;
    bool is_found;
};

struct wanted_paths LIST_OF(struct wanted_path);

static struct wanted_paths clean_paths(struct arena *arena, const struct strings *paths)
{
    struct wanted_paths wanted = {0};

    LIST_EACH (path, paths) {
        struct strings parts = strings_split(arena, *path, "/"), kept = {0};

        LIST_EACH (part, &parts)
            if (!text_equal(*part, "."))
                *list_push(arena, &kept) = *part;
        list_push(arena, &wanted)->path = **path == '/' ? *path : strings_join(arena, &kept, "/");
    }
    return wanted;
}

/* Whether PATH is wanted; or, if it stands for all that is in it, whether any of that is. */
static bool is_wanted(const struct wanted_paths *wanted, const char *path, bool is_whole_folder)
{
    bool is_named = wanted->count == 0;

    LIST_EACH (one, wanted) {
        bool is_this = !*one->path || path_is_within(path, one->path) ||
                       (is_whole_folder && (!*path || path_is_within(one->path, path)));

        one->is_found |= is_this;
        is_named |= is_this;
    }
    return is_named;
}

/* What is to be made needs the folders above it. */
static void select_change(const struct change_set *set, size_t position,
                          struct selection *selection)
{
    const struct path_change *changes = set->changes.items;
    bool is_made = changes[position].sides[SIDE_AFTER].kind != PATH_ABSENT;

    selection->marks[position] = SELECTED_ITSELF;
    for (size_t at = position; at > 0 && selection->marks[changes[at].parent] != SELECTED_ITSELF;) {
        at = changes[at].parent;
        selection->marks[at] =
            is_made && path_has_changed(&changes[at]) ? SELECTED_ITSELF : SELECTED_WITHIN;
    }
}

static bool refuse_part(const char *path, const char *why, struct error *err)
{
    return error_set(err, ERROR_UNTRUSTED, "nothing was applied, since %s did not come back: %s",
                     text_printable(path).s, why) ||
           error_help(err, "`hutch changes` names all that is missing; --partial applies the rest");
}

bool selection_make(const struct change_set *set, const struct strings *paths, bool accepts_part,
                    struct selection *selection_out, struct error *err)
{
    struct wanted_paths wanted = clean_paths(set->arena, paths);
    struct selection selection = {
        arena_array(set->arena, set->changes.count, sizeof *selection.marks), .is_all = true};

    if (strings_contain(paths, ""))
        return error_set(err, ERROR_USAGE, "one of the paths is empty") ||
               error_help(err, "to apply all of the changes, name no path");
    if (!set->summary.is_whole && !accepts_part)
        return refuse_part("some of the work", "the guest did not finish its report", err);
    if (set->stranded.path && !accepts_part)
        return refuse_part(set->stranded.path, set->stranded.cause, err) ||
               error_help(err, "the changes may delete files or undo edits of yours that are now "
                               "only there; read `hutch changes`, and then pass --partial");
    LIST_EACH (lost, &set->lost)
        if (is_wanted(&wanted, lost->path, true) && !accepts_part)
            return refuse_part(*lost->path ? lost->path : "some of the work", lost->cause, err);
    for (size_t i = 1; i < set->changes.count; i = change_next(set, i)) {
        const struct path_change *change = &set->changes.items[i];

        if (!change->refusal && !path_has_changed(change))
            continue;
        if (!is_wanted(&wanted, change->path, change->refusal) || (change->refusal && accepts_part))
            selection.is_all = false;
        else if (change->refusal)
            return refuse_part(change->path, change->refusal, err);
        else
            select_change(set, i, &selection);
    }
    LIST_EACH (one, &wanted)
        if (!one->is_found)
            return error_set(err, ERROR_MISSING, "nothing changed at %s",
                             text_printable(one->path).s) ||
                   error_help(err, "write paths as `hutch changes` shows them, from the top of the "
                                   "bound folder");
    LIST_EACH (one, &wanted)
        *list_push(set->arena, &selection.paths) = one->path;
    for (size_t i = 1; i < set->changes.count; i++)
        selection.count += selection.marks[i] == SELECTED_ITSELF;
    *selection_out = selection;
    return true;
}
