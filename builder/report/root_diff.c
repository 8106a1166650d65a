/* Compares two roots, file by file. */
#include "builder/report/root_diff.h"

#include <inttypes.h>

#include "base/text.h"
#include "builder/tree/content.h"

/* A path in one of the roots. */
struct side {
    const struct node *node;
    const struct erofs_extras *extras;
    uint64_t usual_time; /* that of "/" */
};

static struct side side_of(const struct erofs_disk *disk, const char *path)
{
    const struct erofs_extras *top = map_get(&disk->extras, "/");
    return (struct side){tree_find(disk->tree, path), map_get(&disk->extras, path), top->time};
}

static const char *show_type(struct arena *arena, const struct side *side)
{
    static const char *const names[] = {
        [NODE_FOLDER] = "folder", [NODE_FILE] = "file", [NODE_LINK] = "link"};

    (void)arena;
    return side->extras->special ? side->extras->special : names[side->node->type];
}

static const char *show_mode(struct arena *arena, const struct side *side)
{
    return arena_printf(arena, "%04o", side->node->mode);
}

static const char *show_owner(struct arena *arena, const struct side *side)
{
    return arena_printf(arena, "%" PRIu64 ":%" PRIu64, side->extras->user, side->extras->group);
}

static const char *show_link(struct arena *arena, const struct side *side)
{
    (void)arena;
    return side->node->target ? side->node->target : "";
}

/* A time that all files share is reported once, for "/". */
static const char *show_time(struct arena *arena, const struct side *side)
{
    if (side->node->parent && side->extras->time == side->usual_time)
        return "that of /";
    return arena_printf(arena, "%" PRIu64, side->extras->time);
}

static const char *show_attributes(struct arena *arena, const struct side *side)
{
    (void)arena;
    return side->extras->has_attributes ? "some" : "none";
}

static const struct {
    const char *name;
    const char *(*show)(struct arena *arena, const struct side *side);
} aspects[] = {
    {"link", show_link},
    {"mode", show_mode},
    {"owner", show_owner},
    {"time", show_time},
    {"attributes", show_attributes},
};

static const char *describe(struct arena *arena, const struct side *side)
{
    if (side->node->type == NODE_LINK)
        return arena_printf(arena, "link to %s", side->node->target);
    return arena_printf(arena, "%s, mode %s%s%s", show_type(arena, side), show_mode(arena, side),
                        side->node->type == NODE_FILE ? ", " : "",
                        side->node->type == NODE_FILE ? units_size(side->node->size).s : "");
}

bool root_diff_content(struct arena *arena, enum change_area area, const char *name,
                       const struct node *before, const struct node *after, struct changes *changes,
                       struct error *err)
{
    struct change change = {.area = area, .name = name, .aspect = "content", .has_offset = true};

    if (digest_equal(&before->digest, &after->digest))
        return true;
    change.before = arena_text(arena, digest_text(&before->digest).s);
    change.after = arena_text(arena, digest_text(&after->digest).s);
    if (!content_first_difference(before, after, &change.offset, err))
        return false;
    *list_push(arena, changes) = change;
    if (before->size != after->size)
        *list_push(arena, changes) = (struct change){
            area, name, "size", .before = arena_printf(arena, "%" PRIu64, before->size),
            .after = arena_printf(arena, "%" PRIu64, after->size)};
    return true;
}

static bool compare_path(struct arena *arena, const char *path, struct side old, struct side new,
                         struct changes *changes, struct error *err)
{
    if (!old.node || !new.node || !text_equal(show_type(arena, &old), show_type(arena, &new))) {
        *list_push(arena, changes) = (struct change){
            .area = AREA_FILE,
            .name = path,
            .aspect = old.node && new.node ? "type" : NULL,
            .before = old.node ? describe(arena, &old) : NULL,
            .after = new.node ? describe(arena, &new) : NULL,
        };
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(aspects); i++) {
        struct change change = {AREA_FILE, path, aspects[i].name,
                                .before = aspects[i].show(arena, &old),
                                .after = aspects[i].show(arena, &new)};
        if (!text_equal(change.before, change.after))
            *list_push(arena, changes) = change;
    }
    return old.node->type != NODE_FILE ||
           root_diff_content(arena, AREA_FILE, path, old.node, new.node, changes, err);
}

bool root_diff(struct arena *arena, const struct erofs_disk *before, const struct erofs_disk *after,
               struct changes *changes, struct error *err)
{
    struct strings paths = {0};

    *list_push(arena, &paths) = "/";
    TREE_EACH (node, before->tree->top)
        *list_push(arena, &paths) = node->path;
    TREE_EACH (node, after->tree->top)
        *list_push(arena, &paths) = node->path;
    strings_sort_unique(&paths);
    LIST_EACH (path, &paths)
        if (!compare_path(arena, *path, side_of(before, *path), side_of(after, *path), changes,
                          err))
            return false;
    return true;
}
