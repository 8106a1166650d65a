/*
 * Tells work from build products among the new paths that the ignore rules kept back: work is what
 * the guest's git has in its index, and what the guest says was moved there. An index is hostile
 * bytes, of which only the paths are read.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/folder.h"
#include "guest/wire.h"
#include "workspace/change_set.h"

#define IS_STAGED "it is staged or committed, but was ignored when the run began"
#define IS_MOVED "a deleted file was moved there, but it was ignored when the run began"
#define IS_UNMERGED "it names a commit that the guest's current branch lacks"
#define IS_UNKNOWN "hutch can't tell whether the ignored paths there are staged or committed"

/* Of an index, as gitformat-index(5) has it. */
enum {
    ENTRY_STATUS_SIZE = 40,
    ENTRY_NAME_MASK = 0xfff,
    ENTRY_IS_EXTENDED = 0x4000,
    ENTRY_SKIPS_WORKTREE = 0x4000,
    SHA1_SIZE = 20,
    SHA256_SIZE = 32,
};

static bool take_word(struct cursor *cursor, const char word[static 4])
{
    struct bytes found = cursor_take(cursor, 4);

    return found.size == 4 && memcmp(found.data, word, 4) == 0;
}

static bool take_index_entry(struct arena *arena, struct cursor *cursor, size_t id_size,
                             struct strings *paths)
{
    size_t before = cursor->rest.size;

    cursor_take(cursor, ENTRY_STATUS_SIZE + id_size);

    uint64_t flags = cursor_big_endian(cursor, 2);
    uint64_t more_flags = flags & ENTRY_IS_EXTENDED ? cursor_big_endian(cursor, 2) : 0;
    struct bytes path = cursor_take(cursor, strnlen(cursor->rest.data, cursor->rest.size));
    cursor_take(cursor, 8 - (before - cursor->rest.size) % 8);
    if (!(more_flags & ENTRY_SKIPS_WORKTREE))
        *list_push(arena, paths) = path.data;
    return !cursor->overrun && SMALLER(path.size, ENTRY_NAME_MASK) == (flags & ENTRY_NAME_MASK);
}

/* Git writes version 4, or a split index, only if it is told to. Neither is read. */
static bool list_index(struct arena *arena, struct bytes index, size_t id_size,
                       struct strings *paths_out)
{
    struct cursor cursor = cursor_over(index);
    bool is_index = take_word(&cursor, "DIRC");
    uint64_t version = cursor_big_endian(&cursor, 4);

    *paths_out = (struct strings){0};
    if (!is_index || version < 2 || version > 3)
        return false;
    for (uint64_t count = cursor_big_endian(&cursor, 4); count > 0; count--)
        if (!take_index_entry(arena, &cursor, id_size, paths_out))
            return false;
    while (!cursor.overrun && cursor.rest.size > id_size) {
        if (take_word(&cursor, "link"))
            return false;
        cursor_take(&cursor, cursor_big_endian(&cursor, 4));
    }
    return !cursor.overrun && cursor.rest.size == id_size;
}

static int compare_with_ignored(const void *path, const void *item)
{
    const struct ignored_path *ignored = item;

    if (path_is_within(path, ignored->path))
        return 0;
    return change_path_follows(path, ignored->path) ? 1 : -1;
}

/* Returns whether one of the named ignored paths holds PATH. */
static bool count_as_work(struct change_set *set, const char *path, const char *cause)
{
    struct ignored_path *found = set->ignored.count == 0
                                     ? NULL
                                     : bsearch(path, set->ignored.items, set->ignored.count,
                                               sizeof *found, compare_with_ignored);

    if (found && !found->is_work) {
        found->is_work = true;
        *list_push(set->arena, &set->lost) = (struct lost_path){found->path, cause};
    }
    return found != NULL;
}

void left_out_add(struct change_set *set, const char *path)
{
    if (*path)
        list_push(set->arena, &set->ignored)->path = path;
    else
        set->has_unnamed_ignored = true;
}

void left_out_check(struct change_set *set, const char *checkout, struct bytes index)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings paths;
    bool is_read = list_index(&arena, index, SHA1_SIZE, &paths) ||
                   list_index(&arena, index, SHA256_SIZE, &paths);

    if (!is_read || set->has_unnamed_ignored)
        *list_push(set->arena, &set->lost) = (struct lost_path){checkout, IS_UNKNOWN};
    for (size_t i = 0; is_read && i < paths.count; i++) {
        char path[WIRE_PATH_MAX + 2]; /* enough to tell what it lies in */

        snprintf(path, sizeof path, "%s%s%s", checkout, *checkout ? "/" : "", paths.items[i]);
        count_as_work(set, path, IS_STAGED);
    }
}

void left_out_moved(struct change_set *set, const char *path)
{
    if (!count_as_work(set, path, IS_MOVED))
        *list_push(set->arena, &set->lost) = (struct lost_path){path, IS_MOVED};
    if (!set->stranded.path)
        set->stranded = (struct lost_path){path, IS_MOVED};
}

void left_out_unmerged(struct change_set *set, const char *path)
{
    *list_push(set->arena, &set->lost) = (struct lost_path){path, IS_UNMERGED};
    if (!set->stranded.path)
        set->stranded = (struct lost_path){path, IS_UNMERGED};
}
