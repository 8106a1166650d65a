/* Turns the table of fields into a JSON Schema. */
#include "spec/fields/schema.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "spec/fields/fields.h"

struct schema_writer {
    struct json_writer *json;
    struct arena *arena;
};

static void put_field(const struct schema_writer *writer, const struct spec_field *field,
                      const char *key);

static bool accepts(struct arena *arena, const struct value_type *type, const char *text)
{
    return type->read(&(struct field_reading){.arena = arena, .type = type, .text = text});
}

/* hutch reads a scalar as its field needs, where other readers see a number or a truth value. */
static void put_types(const struct schema_writer *writer, const struct value_type *type)
{
    struct strings types = {0};

    if (accepts(writer->arena, type, "true"))
        *list_push(writer->arena, &types) = "boolean";
    if (accepts(writer->arena, type, "1"))
        *list_push(writer->arena, &types) =
            accepts(writer->arena, type, "1.5") ? "number" : "integer";
    *list_push(writer->arena, &types) = "string";
    json_put_raw(
        writer->json, "type",
        arena_printf(writer->arena, "[\"%s\"]", strings_join(writer->arena, &types, "\", \"")));
}

static void put_value(const struct schema_writer *writer, const struct value_type *type)
{
    if (type->choices && !type->pattern) {
        json_begin_array(writer->json, "enum");
        for (const struct field_choice *choice = type->choices; choice->name; choice++)
            json_put_text(writer->json, NULL, choice->name);
        json_end_array(writer->json);
        return;
    }
    put_types(writer, type);
    if (type->pattern)
        json_put_text(writer->json, "pattern", type->pattern);
}

/* A quantity with a unit is text, whose size a schema can't bound. */
static void put_bound(const struct schema_writer *writer, const struct spec_field *field,
                      const char *key, uint64_t bound)
{
    const char *exact = bound == 0 ? NULL : field->type->exact(writer->arena, bound);

    if (exact && exact[0] != '"')
        json_put_raw(writer->json, key, exact);
}

static void put_kind(const struct schema_writer *writer, const struct record *record, int kind)
{
    struct strings required = {0};

    if (kind != NO_KIND)
        *list_push(writer->arena, &required) = record->kind_keys[kind];
    json_begin_object(writer->json, "properties");
    FIELD_EACH (field, record) {
        if (field_belongs(field, kind))
            put_field(writer, field, field->name);
        if (field_belongs(field, kind) && field->is_required)
            *list_push(writer->arena, &required) = field->name;
    }
    json_end_object(writer->json);
    if (required.count > 0)
        json_put_strings(writer->json, "required", &required);
    json_put_bool(writer->json, "additionalProperties", false);
}

static void put_record(const struct schema_writer *writer, const struct record *record)
{
    json_put_text(writer->json, "type", "object");
    if (!record->kind_keys) {
        put_kind(writer, record, NO_KIND);
        return;
    }
    json_begin_array(writer->json, "anyOf");
    for (int kind = 0; record->kind_keys[kind]; kind++) {
        json_begin_object(writer->json, NULL);
        put_kind(writer, record, kind);
        json_end_object(writer->json);
    }
    json_end_array(writer->json);
}

static void put_collection(const struct schema_writer *writer, const struct spec_field *field)
{
    bool is_named = field->shape == SHAPE_NAMED;

    json_put_text(writer->json, "type", is_named ? "object" : "array");
    if (field->least)
        json_put_number(writer->json, is_named ? "minProperties" : "minItems", field->least);
    if (field->most)
        json_put_number(writer->json, is_named ? "maxProperties" : "maxItems", field->most);
    json_begin_object(writer->json, is_named ? "propertyNames" : "items");
    if (field->record)
        put_record(writer, field->record);
    else
        put_value(writer, field->type);
    json_end_object(writer->json);
    if (is_named)
        put_field(writer, field->entry, "additionalProperties");
}

static void put_field(const struct schema_writer *writer, const struct spec_field *field,
                      const char *key)
{
    json_begin_object(writer->json, key);
    json_put_text(writer->json, "description", field->help);
    if (field->shape == SHAPE_ONE) {
        put_value(writer, field->type);
        put_bound(writer, field, "minimum", field->least);
        put_bound(writer, field, "maximum", field->most);
    } else if (field->has_short_form) {
        json_begin_array(writer->json, "anyOf");
        put_field(writer, field->record->fields, NULL);
        json_begin_object(writer->json, NULL);
        put_record(writer, field->record);
        json_end_object(writer->json);
        json_end_array(writer->json);
    } else if (field->shape == SHAPE_RECORD) {
        put_record(writer, field->record);
    } else {
        put_collection(writer, field);
    }
    if (field->fallback && field->type->storage == STORE_FLAG)
        json_put_raw(writer->json, "default", field->fallback);
    else if (field->fallback)
        json_put_text(writer->json, "default", field->fallback);
    json_end_object(writer->json);
}

void schema_write(struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    struct json_writer json = {.out = out, .indent_levels = JSON_INDENT_ALL};

    json_begin_object(&json, NULL);
    json_put_text(&json, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_text(&json, "title", "hutch spec");
    json_put_text(&json, "description", field_spec.help);
    put_record(&(struct schema_writer){&json, &arena}, field_spec.record);
    json_put_raw(&json, "anyOf",
                 "[{\"required\": [\"command\"]}, {\"required\": [\"base\"]}, {\"required\": "
                 "[\"executor\"]}]");
    json_end_object(&json);
}
