/*
 * The canonical form: compact JSON with the fields in the table's order, defaults written out,
 * quantities in their smallest unit, and nothing for what is absent or empty.
 */
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "spec/fields/canonical.h"
#include "spec/fields/fields.h"
#include "spec/spec.h"
#include "spec/yaml/characters.h"

struct canonical_writer {
    struct json_writer json;
    struct arena *arena;
};

static void write_field(struct canonical_writer *writer, const struct spec_field *field,
                        const char *key, const char *structure, bool even_if_empty);

static void write_value(struct canonical_writer *writer, const struct spec_field *field,
                        const char *key, const void *member)
{
    if (field->type->storage == STORE_FLAG && (*(const bool *)member || field->fallback))
        json_put_bool(&writer->json, key, *(const bool *)member);
    else if (field->type->storage == STORE_TEXT && *(const char *const *)member)
        json_put_text(&writer->json, key, *(const char *const *)member);
    else if (field->type->storage == STORE_NUMBER && (*(const uint64_t *)member || field->fallback))
        json_put_raw(&writer->json, key,
                     field->type->exact(writer->arena, *(const uint64_t *)member));
}

static void write_record(struct canonical_writer *writer, const struct record *record,
                         const char *key, const char *structure)
{
    int kind = NO_KIND;

    if (record->kind_keys)
        memcpy(&kind, structure + record->kind_offset, sizeof kind);
    json_begin_object(&writer->json, key);
    FIELD_EACH (field, record)
        if (field_belongs(field, kind))
            write_field(writer, field, field->name, structure, false);
    json_end_object(&writer->json);
}

static void write_list(struct canonical_writer *writer, const struct spec_field *field,
                       const char *key, const void *member, bool even_if_empty)
{
    struct LIST_OF(const char) list;

    memcpy(&list, member, sizeof list);
    if (list.count == 0 && !even_if_empty)
        return;
    if (field->shape == SHAPE_NAMED) {
        json_begin_object(&writer->json, key);
        for (size_t i = 0; i < list.count; i++) {
            const char *item = list.items + i * field->item_size;
            write_field(writer, field->entry, *(const char *const *)item, item, true);
        }
        json_end_object(&writer->json);
    } else if (field->shape == SHAPE_RECORDS) {
        json_begin_array(&writer->json, key);
        for (size_t i = 0; i < list.count; i++)
            write_record(writer, field->record, NULL, list.items + i * field->item_size);
        json_end_array(&writer->json);
    } else {
        json_put_strings(&writer->json, key, member);
    }
}

/* Whether no field but the first would be written. */
static bool is_short(struct arena *arena, const struct record *record, const char *structure)
{
    AUTO_BUFFER struct buffer rest = {0};
    struct canonical_writer writer = {.json.out = &rest, .arena = arena};

    write_record(&writer, &(struct record){.fields = record->fields + 1}, NULL, structure);
    return text_starts_with(buffer_text(&rest), "{}");
}

static void write_field(struct canonical_writer *writer, const struct spec_field *field,
                        const char *key, const char *structure, bool even_if_empty)
{
    if (field->may_be_absent && !*(const bool *)(structure + field->offset))
        return;
    if (field->shape == SHAPE_ONE)
        write_value(writer, field, key, structure + field->offset);
    else if (field->has_short_form &&
             is_short(writer->arena, field->record, structure + field->offset))
        write_field(writer, field->record->fields, key, structure + field->offset, false);
    else if (field->shape == SHAPE_RECORD)
        write_record(writer, field->record, key, structure + field->offset);
    else
        write_list(writer, field, key, structure + field->offset, even_if_empty);
}

void spec_canonical(const struct spec *spec, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer json = {0};
    struct canonical_writer writer = {.json.out = &json, .arena = &arena};
    uint32_t code = 0;

    write_record(&writer, field_spec.record, NULL, (const char *)spec);

    /* JSON lets some characters stand in a string that the spec's reader takes only as escapes. */
    for (size_t at = 0, size = 0; at < json.size; at += size) {
        size = text_decode(json.data + at, json.size - at, &code);
        if (character_needs_escape(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_append(out, json.data + at, size);
    }
}
