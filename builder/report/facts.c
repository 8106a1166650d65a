/* Collects and compares facts. */
#include "builder/report/facts.h"

#include <string.h>

#include "base/text.h"

struct fact *facts_add(struct facts *facts, enum change_area area, const char *value,
                       const char *name_format, ...)
{
    AUTO_BUFFER struct buffer name = {0};
    struct fact *fact = list_push(facts->arena, &facts->list);
    va_list arguments;

    va_start(arguments, name_format);
    buffer_vprintf(&name, name_format, arguments);
    va_end(arguments);
    fact->area = area;
    fact->name = arena_text(facts->arena, buffer_text(&name));
    fact->value = arena_text(facts->arena, value ? value : "");
    return fact;
}

static int compare_names(const struct fact *a, const struct fact *b)
{
    return a->area != b->area ? (int)a->area - (int)b->area : strcmp(a->name, b->name);
}

static int compare_facts(const void *left, const void *right)
{
    const struct fact *a = left;
    const struct fact *b = right;

    return compare_names(a, b) ? compare_names(a, b) : strcmp(a->value, b->value);
}

static bool widens(const struct map *had, const struct fact *old, const struct fact *later)
{
    if (later->sense == SENSE_NEUTRAL || later->sense == SENSE_FORBIDS ||
        (later->implied_by && map_get(had, later->implied_by)))
        return false;
    return !old || later->sense == SENSE_PERMITS || later->amount > old->amount;
}

static void add_removal(struct arena *arena, const struct map *has, const struct fact *old,
                        struct changes *changes)
{
    *list_push(arena, changes) =
        (struct change){old->area, old->name, .before = old->value,
                        .widens = old->sense == SENSE_FORBIDS && map_get(has, old->narrows)};
}

/* OLD is NULL for a new fact. */
static void compare_pair(struct arena *arena, const struct map *had, const struct fact *old,
                         const struct fact *later, struct changes *changes)
{
    struct change change = {
        .area = later->area,
        .name = later->name,
        .before = old ? old->value : NULL,
        .after = later->value,
        .widens = widens(had, old, later),
    };

    if (old && text_equal(old->value, later->value)) {
        if (text_equal(old->identity, later->identity))
            return;
        change.aspect = "content";
        change.before = old->identity;
        change.after = later->identity;
    }
    *list_push(arena, changes) = change;
}

void facts_compare(struct facts *before, struct facts *after, struct changes *changes)
{
    struct map had = {0};
    struct map has = {0};
    const struct fact *old = before->list.items;
    size_t i = 0;

    list_sort(&before->list, compare_facts);
    list_sort(&after->list, compare_facts);
    LIST_EACH (fact, &before->list)
        if (fact->area == AREA_PLAN)
            map_put(before->arena, &had, fact->name, fact);
    LIST_EACH (fact, &after->list)
        if (fact->area == AREA_PLAN)
            map_put(after->arena, &has, fact->name, fact);
    LIST_EACH (later, &after->list) {
        for (; i < before->list.count && compare_names(&old[i], later) < 0; i++)
            add_removal(after->arena, &has, &old[i], changes);
        bool was_there = i < before->list.count && compare_names(&old[i], later) == 0;
        compare_pair(after->arena, &had, was_there ? &old[i++] : NULL, later, changes);
    }
    for (; i < before->list.count; i++)
        add_removal(after->arena, &has, &old[i], changes);
}
