/* A trie of one plain piece of each pattern, which is walked from each byte of a path. */
#include "spec/project/glob_index.h"

#include <stdint.h>
#include <string.h>

#include "base/map.h"
#include "spec/project/glob.h"

struct branch {
    struct branch *first_child, *next;
    struct glob_candidates patterns; /* those whose piece ends here */
    uint64_t last_search;
    char byte;
};

struct glob_index {
    struct arena *arena;
    struct branch top;
    struct glob_candidates found;
    uint64_t searches;
};

static struct branch *child_at(const struct branch *branch, char byte)
{
    struct branch *child = branch->first_child;

    while (child && child->byte != byte)
        child = child->next;
    return child;
}

static void file_under(struct glob_index *index, const char *piece, size_t position)
{
    struct branch *branch = &index->top;

    for (; *piece; piece++) {
        struct branch *child = child_at(branch, *piece);
        if (!child) {
            child = arena_new(index->arena, struct branch);
            *child = (struct branch){.next = branch->first_child, .byte = *piece};
            branch->first_child = child;
        }
        branch = child;
    }
    *list_push(index->arena, &branch->patterns) = position;
}

/* The piece that the fewest patterns share, and of those the longest; "" if there is none. */
static const char *rarest(const struct strings *pieces, const struct map *counts)
{
    const char *best = "";
    size_t best_count = SIZE_MAX;

    LIST_EACH (piece, pieces) {
        size_t count = *(const size_t *)map_get(counts, *piece);
        if (count < best_count || (count == best_count && strlen(*piece) > strlen(best))) {
            best = *piece;
            best_count = count;
        }
    }
    return best;
}

struct glob_index *glob_index_new(struct arena *arena, const struct strings *patterns)
{
    AUTO_ARENA struct arena scratch = {0};
    struct glob_index *index = arena_new(arena, struct glob_index);
    struct strings *pieces = arena_array(&scratch, patterns->count, sizeof *pieces);
    struct map counts = {0};

    index->arena = arena;
    for (size_t i = 0; i < patterns->count; i++) {
        pieces[i] = glob_plain_pieces(&scratch, patterns->items[i]);
        LIST_EACH (piece, &pieces[i]) {
            size_t *count = map_get(&counts, *piece);
            if (!count) {
                count = arena_new(&scratch, size_t);
                map_put(&scratch, &counts, *piece, count);
            }
            ++*count;
        }
    }
    for (size_t i = 0; i < patterns->count; i++)
        file_under(index, rarest(&pieces[i], &counts), i);
    return index;
}

static void gather(struct glob_index *index, struct branch *branch)
{
    if (branch->last_search == index->searches)
        return;
    branch->last_search = index->searches;
    LIST_EACH (position, &branch->patterns)
        *list_push(index->arena, &index->found) = *position;
}

const struct glob_candidates *glob_index_find(struct glob_index *index, const char *path)
{
    index->found.count = 0;
    index->searches++;
    gather(index, &index->top);
    for (; *path && index->top.first_child; path++) {
        struct branch *branch = &index->top;
        for (const char *at = path; *at && (branch = child_at(branch, *at)); at++)
            gather(index, branch);
    }
    return &index->found;
}
