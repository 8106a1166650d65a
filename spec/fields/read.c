/* Walks the tree and the table of fields together. */
#include "spec/fields/read.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

/* Every LIST_OF() has this layout. */
struct any_list LIST_OF(char);

static void read_field(struct document *document, const struct spec_field *field,
                       struct element *element, const struct field_path *path, char *structure);

const char *field_path_text(struct arena *arena, const struct field_path *path)
{
    if (!path->parent)
        return "the spec";
    if (!path->parent->parent)
        return path->key;
    const char *parent = field_path_text(arena, path->parent);
    return path->key ? arena_printf(arena, "%s.%s", parent, text_printable(path->key).s)
                     : arena_printf(arena, "%s[%zu]", parent, path->index);
}

static bool check_range(const struct spec_field *field, struct field_reading *reading)
{
    bool is_low = reading->number < field->least;

    if (!is_low && (!field->most || reading->number <= field->most))
        return true;
    const char *bound = field->type->show(reading->arena, is_low ? field->least : field->most);
    if (is_low && field->least_boots)
        return reading_refuse(reading, RULE_TOO_SMALL_TO_BOOT, "is too little to boot with",
                              arena_printf(reading->arena, "write at least %s", bound));
    return reading_refuse(
        reading, RULE_OUT_OF_RANGE, is_low ? "is too small" : "is too large",
        arena_printf(reading->arena, "write at %s %s", is_low ? "least" : "most", bound));
}

static void report_refusal(struct document *document, const struct element *element,
                           const struct field_path *path, const struct field_reading *reading)
{
    struct findings *findings = &document->findings;
    const char *subject =
        findings->errors < FINDINGS_MAX ? field_path_text(document->arena, path) : "";
    struct finding *finding = NULL;

    if (reading->rule == RULE_URL_CREDENTIALS) {
        document_censor(document, element->range);
        finding = finding_add(findings, reading->rule, element->range, "%s %s", subject,
                              reading->problem);
    } else {
        finding = finding_add(findings, reading->rule, element->range, "%s %s \"%s\", which %s",
                              subject, element->field->shape == SHAPE_NAMED ? "has" : "is",
                              text_printable(element->text).s, reading->problem);
    }
    finding_help(findings, finding, "%s", reading->help);
    if (finding && reading->fix)
        finding_fix(finding, reading->safety,
                    edit_set_text(document->arena, &document->yaml, element, reading->fix));
}

/* Reads text by the field's type: its one value, an item, or the name of an entry. */
static bool read_value(struct document *document, const struct spec_field *field,
                       struct element *element, const struct field_path *path)
{
    struct field_reading reading = {
        .arena = document->arena, .type = field->type, .text = element->text};

    element->field = field;
    if (element->kind != ELEMENT_TEXT) {
        report_wrong_type(document, field, element, path, field->type->noun);
        return false;
    }
    if (!field->type->read(&reading) ||
        (field->shape == SHAPE_ONE && !check_range(field, &reading))) {
        report_refusal(document, element, path, &reading);
        return false;
    }
    element->value = reading.text;
    element->number = reading.number;
    return true;
}

static void store_value(const struct spec_field *field, const char *text, uint64_t number,
                        char *structure)
{
    void *member = structure + field->offset;

    if (field->type->storage == STORE_TEXT)
        *(const char **)member = text;
    else if (field->type->storage == STORE_NUMBER)
        *(uint64_t *)member = number;
    else
        *(bool *)member = number;
}

static void store_default(struct arena *arena, const struct spec_field *field, char *structure)
{
    struct field_reading reading = {.arena = arena, .type = field->type, .text = field->fallback};

    if (field->shape == SHAPE_RECORD) {
        FIELD_EACH (inner, field->record)
            store_default(arena, inner, structure + field->offset);
    } else if (field->fallback && field->type->read(&reading)) {
        store_value(field, reading.text, reading.number, structure);
    }
}

int record_kind_of(const struct record *record, const struct element *map)
{
    int kind = NO_KIND;

    ELEMENT_EACH (member, map)
        if (member->key)
            kind = record_kind_with(record, kind, member->key->text);
    return kind;
}

static void read_record(struct document *document, const struct record *record, struct element *map,
                        const struct field_path *path, char *structure)
{
    int kind = record_kind_of(record, map);
    struct strings meant = {0};

    ELEMENT_EACH (member, map) {
        const struct spec_field *field = field_find(record, member->key->text, kind);
        struct field_path inner = {.parent = path, .key = member->key->text};
        if (field)
            read_field(document, field, member, &inner, structure);
        else if (document->findings.errors <= FINDINGS_MAX)
            *list_push(document->arena, &meant) =
                report_stray_key(document, record, kind, map, member);
    }
    if (record->kind_keys && kind == NO_KIND) {
        if (meant.count == 0)
            report_missing_key(document, record, map, path, NULL);
        return;
    }
    if (record->kind_keys)
        memcpy(structure + record->kind_offset, &kind, sizeof kind);
    FIELD_EACH (field, record) {
        if (!field_belongs(field, kind) || element_get(map, field->name))
            continue;
        if (field->is_required && !strings_contain(&meant, field->name))
            report_missing_key(document, record, map, path, field);
        store_default(document->arena, field, structure);
    }
}

static void report_repeats(struct document *document, const struct element *list)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map seen = {0};
    const struct element *previous = NULL;

    for (const struct element *item = list->first; item; previous = item, item = item->next) {
        if (!item->value || !map_put(&scratch, &seen, item->value, item))
            continue;
        struct finding *finding = finding_add(&document->findings, RULE_REPEATED_ITEM, item->range,
                                              "%s is listed already", text_printable(item->text).s);
        finding_help(&document->findings, finding, "remove it");
        if (previous)
            finding_fix(finding, FIX_SAFE, edit_remove_next(&document->yaml, previous));
    }
}

static void read_values(struct document *document, const struct spec_field *field,
                        struct element *list, const struct field_path *path, struct strings *values)
{
    struct field_path inner = {.parent = path};

    ELEMENT_EACH (item, list) {
        if (read_value(document, field, item, &inner))
            *list_push(document->arena, values) = item->value;
        inner.index++;
    }
    size_t count = values->count;
    if (field->shape == SHAPE_SET)
        strings_sort_unique(values);
    if (values->count < count)
        report_repeats(document, list);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Reads a list of records, or a map of named entries. */
static void read_items(struct document *document, const struct spec_field *field,
                       struct element *parent, const struct field_path *path, char *structure)
{
    struct any_list list = {0};

    ELEMENT_EACH (element, parent)
        list.capacity++;
    list.items = arena_array(document->arena, list.capacity, field->item_size);
    ELEMENT_EACH (element, parent) {
        struct field_path inner = {path, element->key ? element->key->text : NULL, list.count};
        char *item = list.items + list.count++ * field->item_size;

        if (element->key) {
            *(const char **)item = element->key->text;
            (void)read_value(document, field, element->key, path);
            read_field(document, field->entry, element, &inner, item);
        } else if (element->kind == ELEMENT_MAP) {
            element->field = field;
            read_record(document, field->record, element, &inner, item);
        } else {
            element->field = field;
            report_wrong_type(document, field, element, &inner, "a map");
        }
    }
    size_t fixed = field->first_is_default && list.count > 0;
    if (field->shape == SHAPE_NAMED)
        list_sort_items(list.items + fixed * field->item_size, list.count - fixed, field->item_size,
                        compare_names);
    memcpy(structure + field->offset, &list, sizeof list);
}

static bool check_length(struct document *document, const struct spec_field *field,
                         const struct element *element, const struct field_path *path)
{
    struct findings *findings = &document->findings;
    size_t count = 0;

    ELEMENT_EACH (child, element)
        count++;
    if (count >= field->least && (!field->most || count <= field->most))
        return true;
    const char *subject = field_path_text(document->arena, path);
    struct finding *finding =
        count == 0 ? finding_add(findings, RULE_BAD_VALUE, element->range, "%s is empty", subject)
                   : finding_add(findings, RULE_TOO_LARGE, element_handle(element),
                                 "%s has %zu entries", subject, count);
    finding_help(findings, finding, "give it %s", field_bounds(document->arena, field));
    return false;
}

static void read_field(struct document *document, const struct spec_field *field,
                       struct element *element, const struct field_path *path, char *structure)
{
    bool wants_map = field->shape == SHAPE_RECORD || field->shape == SHAPE_NAMED;

    if (field->shape == SHAPE_ONE) {
        if (read_value(document, field, element, path))
            store_value(field, element->value, element->number, structure);
    } else if (field->has_short_form && element->kind != ELEMENT_MAP) {
        read_field(document, field->record->fields, element, path, structure + field->offset);
    } else if (element->kind != (wants_map ? ELEMENT_MAP : ELEMENT_LIST)) {
        report_wrong_type(document, field, element, path, wants_map ? "a map" : "a list");
        element->first = NULL; /* so that later checks see only what was read */
    } else if (!check_length(document, field, element, path)) {
        element->first = NULL;
    } else if (field->shape == SHAPE_RECORD) {
        if (field->may_be_absent)
            *(bool *)(structure + field->offset) = true;
        read_record(document, field->record, element, path, structure + field->offset);
    } else if (field->item_size) {
        read_items(document, field, element, path, structure);
    } else {
        read_values(document, field, element, path, (struct strings *)(structure + field->offset));
    }
    element->field = field;
}

void fields_read(struct document *document)
{
    read_field(document, &field_spec, document->yaml.root, &(struct field_path){0},
               (char *)&document->spec);
}
