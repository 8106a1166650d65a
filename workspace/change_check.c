/* Which of a guest's changes may never reach a folder or a branch. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "launch/worker/outputs.h"
#include "workspace/change_set.h"

#define NO_REPOSITORIES RESERVED_REPOSITORY " don't come from a guest"

/* What NAME in the folder at PARENT is to a file system that ignores case and Unicode's forms. */
static const char *name_key(struct arena *arena, size_t parent, const char *name)
{
    const utf8proc_option_t options =
        UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    utf8proc_uint8_t *folded = NULL;
    bool is_folded = utf8proc_map((const utf8proc_uint8_t *)name, 0, &folded, options) >= 0;
    const char *key =
        arena_printf(arena, "%zu/%s", parent, is_folded ? (const char *)folded : name);

    free(folded);
    return key;
}

/* Nothing lies in a link or a file, so no path can pass through one, old or new. */
static bool lies_in_folders(const struct path_change *change, const struct path_change *parent)
{
    if (change_name(change) != change->path + strlen(parent->path) + (*parent->path != '\0'))
        return false;
    for (size_t side = 0; side < CHANGE_SIDES; side++)
        if (change->sides[side].kind != PATH_ABSENT && parent->sides[side].kind != PATH_FOLDER)
            return false;
    return true;
}

static const char *judge_place(const struct change_set *set, const struct path_change *change)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folded =
        reserved_fold(&arena, path_join(&arena, set->summary.folder, change->path));
    const char *what = reserved_by_name(folded);

    if (!what && change->sides[SIDE_AFTER].kind == PATH_LINK)
        what = reserved_beneath(folded);
    if (!what)
        return NULL;
    return text_equal(what, RESERVED_OWN) ? RESERVED_OWN " don't come from a guest"
                                          : NO_REPOSITORIES;
}

static const char *judge(const struct change_set *set, const struct path_change *change)
{
    const struct path_state *after = &change->sides[SIDE_AFTER];
    const char *name = change_name(change);

    if (!lies_in_folders(change, &set->changes.items[change->parent]))
        return "what is above it is no folder";
    if (change->sides[SIDE_BEFORE].kind == PATH_ABSENT &&
        (strlen(name) > NAME_MAX || !output_text_is_plain(bytes_of_text(name))))
        return "its name is too long, or not printable UTF-8";
    if (change->sides[SIDE_BEFORE].kind == PATH_ABSENT && after->kind == PATH_ABSENT)
        return "it was never there";
    if (after->kind == PATH_LINK &&
        (after->content.size == 0 || after->content.size >= WIRE_LINK_MAX ||
         !output_text_is_plain(after->content)))
        return "the link's target is too long, or not printable UTF-8";
    return judge_place(set, change);
}

/* Of two such names the new one goes. Two that were there before are the checkout's own affair. */
static void claim_name(struct change_set *set, struct path_change *change)
{
    const char *key = name_key(set->arena, change->parent, change_name(change));
    struct path_change *twin = map_get(&set->names, key);

    if (twin && twin->sides[SIDE_BEFORE].kind == PATH_ABSENT &&
        change->sides[SIDE_BEFORE].kind != PATH_ABSENT) {
        map_put(set->arena, &set->names, key, change);
        change = twin;
    }
    if (!twin)
        map_put(set->arena, &set->names, key, change);
    else if (change->sides[SIDE_BEFORE].kind == PATH_ABSENT)
        change->refusal = "its name differs from another only in case or Unicode form";
}

void change_set_check(struct change_set *set)
{
    for (size_t i = 1; i < set->changes.count; i = change_next(set, i)) {
        struct path_change *change = &set->changes.items[i];

        change->refusal = change->refusal ? change->refusal : judge(set, change);
        if (!change->refusal && change->sides[SIDE_AFTER].kind != PATH_ABSENT)
            claim_name(set, change);
    }
    change_set_check_repositories(set, -1);
}

const struct path_change *change_respelled(const struct change_set *set,
                                           const struct path_change *deleted)
{
    AUTO_ARENA struct arena arena = {0};
    const struct path_change *twin =
        map_get(&set->names, name_key(&arena, deleted->parent, change_name(deleted)));

    return twin && twin->sides[SIDE_BEFORE].kind == PATH_ABSENT ? twin : NULL;
}

struct folder_content {
    const struct change_set *set;
    size_t position;
    int host; /* the bound folder; or -1 */
};

static bool holds(const void *context, const char *inner)
{
    AUTO_ARENA struct arena arena = {0};
    const struct folder_content *folder = context;
    const struct path_change *changes = folder->set->changes.items;
    const struct path_change *found = &changes[folder->position];
    const char *path = *found->path ? path_join(&arena, found->path, inner) : inner;
    struct strings names = strings_split(&arena, inner, "/");
    struct stat status;

    for (size_t i = 0; found && i < names.count; i++)
        found = map_get(&folder->set->names,
                        name_key(&arena, (size_t)(found - changes), names.items[i]));
    return found ||
           (folder->host >= 0 && fstatat(folder->host, path, &status, AT_SYMLINK_NOFOLLOW) == 0);
}

/* Git takes any folder of the right shape for a repository, and runs what its settings name. */
void change_set_check_repositories(struct change_set *set, int folder)
{
    struct path_change *changes = set->changes.items;

    for (size_t i = 0; i < set->changes.count; i = change_next(set, i)) {
        if (changes[i].refusal || changes[i].sides[SIDE_AFTER].kind != PATH_FOLDER ||
            !reserved_by_content(holds, &(struct folder_content){set, i, folder}))
            continue;
        changes[i].refusal = i > 0 ? NO_REPOSITORIES : NULL;
        for (size_t inner = 1; i == 0 && inner < set->changes.count; inner = changes[inner].end)
            changes[inner].refusal = NO_REPOSITORIES;
    }
}
