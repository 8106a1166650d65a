/* A map's members: pairing keys with values, merge keys, and keys that are given twice. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "spec/yaml/scan.h"

struct member_candidate {
    struct element *member;
    size_t order;
    bool is_merged, is_dropped;
};

struct candidates {
    struct member_candidate *items;
    size_t count, capacity;
};

static void propose(struct candidates *candidates, struct element *member, bool is_merged)
{
    if (candidates->count == candidates->capacity) {
        candidates->capacity = LARGER(8, 2 * candidates->capacity);
        candidates->items =
            memory_resize(candidates->items, candidates->capacity, sizeof *candidates->items);
    }
    candidates->items[candidates->count] = (struct member_candidate){
        .member = member, .order = candidates->count, .is_merged = is_merged};
    candidates->count++;
}

static void propose_merged(struct findings *findings, struct candidates *candidates,
                           const struct element *from)
{
    if (from->kind != ELEMENT_MAP) {
        struct finding *finding =
            finding_add(findings, RULE_SYNTAX, from->range, "<< merges maps, and this is %s",
                        element_kind_name(from));
        finding_help(findings, finding, "mark a map with &name, and write <<: *name");
        return;
    }
    /* An anchor may still point into FROM, so its members are not linked anew. */
    ELEMENT_EACH (member, from) {
        struct element *copy = arena_new(findings->arena, struct element);
        *copy = *member;
        propose(candidates, copy, true);
    }
}

static void propose_pair(struct findings *findings, struct candidates *candidates,
                         struct element *key, struct element *value)
{
    if (key->kind == ELEMENT_LIST || key->kind == ELEMENT_MAP) {
        struct finding *finding = finding_add(findings, RULE_SYNTAX, key->range,
                                              "a key must be text, not %s", element_kind_name(key));
        finding_help(findings, finding, "text that begins with { or [ needs quotes");
    } else if (!key->is_plain || !text_equal(key->text, "<<")) {
        key->kind = ELEMENT_TEXT;
        key->next = NULL;
        value->key = key;
        propose(candidates, value, false);
    } else if (value->kind == ELEMENT_LIST) {
        ELEMENT_EACH (item, value)
            propose_merged(findings, candidates, item);
    } else {
        propose_merged(findings, candidates, value);
    }
}

static int compare_order(const void *left, const void *right)
{
    const struct member_candidate *a = left, *b = right;
    return (a->order > b->order) - (a->order < b->order);
}

/* Among equal keys the one that counts comes first: a map's own, else the first one merged. */
static int compare_keys(const void *left, const void *right)
{
    const struct member_candidate *a = left, *b = right;
    int keys = strcmp(a->member->key->text, b->member->key->text);

    if (keys != 0)
        return keys;
    return a->is_merged != b->is_merged ? a->is_merged - b->is_merged : compare_order(a, b);
}

static void report_repeat(struct findings *findings, const struct element *key)
{
    struct finding *finding =
        finding_add(findings, RULE_REPEATED_KEY, key->range, "\"%s\" is given twice", key->text);
    finding_help(findings, finding, "remove one, or join the two");
}

void scan_finish_map(struct findings *findings, struct element *map)
{
    struct candidates candidates = {0};
    struct element **tail = &map->first;
    bool has_merged = false;

    for (struct element *key = map->first, *rest; key && key->next; key = rest) {
        bool merges = key->is_plain && text_equal(key->text, "<<");
        if (merges && has_merged)
            report_repeat(findings, key);
        has_merged |= merges;
        rest = key->next->next;
        propose_pair(findings, &candidates, key, key->next);
    }

    list_sort(&candidates, compare_keys);
    for (size_t i = 1; i < candidates.count; i++) {
        struct member_candidate *candidate = &candidates.items[i];
        const struct element *key = candidate->member->key;
        candidate->is_dropped = text_equal(key->text, candidate[-1].member->key->text);
        if (candidate->is_dropped && !candidate->is_merged)
            report_repeat(findings, key);
    }

    list_sort(&candidates, compare_order);
    LIST_EACH (candidate, &candidates) {
        if (!candidate->is_dropped) {
            *tail = candidate->member;
            tail = &candidate->member->next;
        }
    }
    *tail = NULL;
    free(candidates.items);
}
