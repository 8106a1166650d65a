/* Questions to the table of fields. */
#include "spec/fields/fields.h"

#include <inttypes.h>

#include "base/text.h"

bool field_belongs(const struct spec_field *field, int kind)
{
    return kind == NO_KIND || !field->kinds || field->kinds & KIND(kind);
}

const struct spec_field *field_find(const struct record *record, const char *name, int kind)
{
    FIELD_EACH (field, record)
        if (text_equal(field->name, name) && field_belongs(field, kind))
            return field;
    return NULL;
}

/* A kind's key gives way to that of a kind which has both: `from` beside `git`. */
int record_kind_with(const struct record *record, int kind, const char *key)
{
    for (int other = 0; record->kind_keys && record->kind_keys[other]; other++)
        if (text_equal(record->kind_keys[other], key) &&
            (kind == NO_KIND || field_find(record, record->kind_keys[kind], other)))
            return other;
    return kind;
}

const char *field_noun(struct arena *arena, const struct spec_field *field)
{
    switch (field->shape) {
    case SHAPE_ONE:
        return field->type->noun;
    case SHAPE_LIST:
    case SHAPE_SET:
        return arena_printf(arena, "a list, each item %s", field->type->noun);
    case SHAPE_RECORDS:
        return "a list of maps";
    default:
        return field->has_short_form
                   ? arena_printf(arena, "%s, or a map", field->record->fields->type->noun)
                   : "a map";
    }
}

static const char *show_bound(struct arena *arena, const struct spec_field *field, uint64_t bound)
{
    return field->shape == SHAPE_ONE ? field->type->show(arena, bound)
                                     : arena_printf(arena, "%" PRIu64, bound);
}

const char *field_bounds(struct arena *arena, const struct spec_field *field)
{
    if (field->least && field->most)
        return arena_printf(arena, "%s to %s", show_bound(arena, field, field->least),
                            show_bound(arena, field, field->most));
    if (field->least || field->most)
        return arena_printf(arena, "at %s %s", field->least ? "least" : "most",
                            show_bound(arena, field, field->least + field->most));
    return NULL;
}
