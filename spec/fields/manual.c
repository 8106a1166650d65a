/* Markdown from the tables. */
#include "spec/fields/manual.h"

#include "base/text.h"

/* "a size; 32MiB to 1TiB; default `256MiB`" */
static const char *terms_of(struct arena *arena, const struct spec_field *field)
{
    struct strings terms = {0};
    const char *bounds = field->least == field->most ? NULL : field_bounds(arena, field);

    *list_push(arena, &terms) = field_noun(arena, field);
    if (bounds)
        *list_push(arena, &terms) = bounds;
    if (field->is_required)
        *list_push(arena, &terms) = "required";
    if (field->fallback)
        *list_push(arena, &terms) = arena_printf(arena, "default `%s`", field->fallback);
    return strings_join(arena, &terms, "; ");
}

static const struct record *record_within(const struct spec_field *field)
{
    return field->entry ? field->entry->record : field->record;
}

static const char *list_choices(struct arena *arena, const struct spec_field *field)
{
    const struct record *record = record_within(field);
    struct strings lines = {0};

    if (field->type && field->type->choices && !field->type->pattern)
        for (const struct field_choice *choice = field->type->choices; choice->name; choice++)
            *list_push(arena, &lines) =
                arena_printf(arena, "- `%s`: %s\n", choice->name, choice->help);
    for (int kind = 0; record && record->kind_keys && record->kind_keys[kind]; kind++) {
        const struct spec_field *key = field_find(record, record->kind_keys[kind], kind);
        *list_push(arena, &lines) = arena_printf(arena, "- `%s: %s`\n", key->name, key->example);
    }
    return strings_join(arena, &lines, "");
}

const char *manual_describe(struct arena *arena, const struct spec_field *field)
{
    const char *choices = list_choices(arena, field);

    return arena_printf(arena, "**%s**: %s\n\n%s\n\n%s%s```yaml\n%s: %s\n```", field->name,
                        terms_of(arena, field), field->help, choices, *choices ? "\n" : "",
                        field->name, field->example);
}

/* " (with `git` or `url`)", for a field that only some kinds have and that is not their key. */
static const char *kinds_of(struct arena *arena, const struct record *record,
                            const struct spec_field *field)
{
    struct strings keys = {0};

    for (int kind = 0; field->kinds && record->kind_keys[kind]; kind++)
        if (field_belongs(field, kind) && !text_equal(record->kind_keys[kind], field->name))
            *list_push(arena, &keys) = record->kind_keys[kind];
    return keys.count > 0
               ? arena_printf(arena, " (with `%s`)", strings_join(arena, &keys, "` or `"))
               : "";
}

static void write_record(struct arena *arena, const struct record *record, const char *title,
                         struct buffer *out)
{
    buffer_printf(out, "\n### %s\n\n| field | holds | meaning | example |\n|---|---|---|---|\n",
                  title);
    FIELD_EACH (field, record)
        buffer_printf(out, "| `%s`%s | %s | %s | `%s` |\n", field->name,
                      kinds_of(arena, record, field), terms_of(arena, field), field->help,
                      field->example);
    FIELD_EACH (field, record)
        if (!record_within(field) && *list_choices(arena, field))
            buffer_printf(out, "\nThe choices for `%s`:\n\n%s", field->name,
                          list_choices(arena, field));
}

void manual_write_fields(struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};

    buffer_append_text(out, "## Fields\n");
    write_record(&arena, field_spec.record, "At the top level", out);
    FIELD_EACH (field, field_spec.record)
        if (record_within(field))
            write_record(&arena, record_within(field),
                         arena_printf(&arena, "%s `%s`",
                                      field->shape == SHAPE_RECORD ? "In" : "In each entry of",
                                      field->name),
                         out);
}

void manual_write_rules(struct buffer *out)
{
    buffer_append_text(out, "## Rules\n\n| rule | level | finds |\n|---|---|---|\n");
    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++)
        buffer_printf(out, "| [`%s`](#%s) | %s | %s |\n", rule->name, rule->name,
                      rule_severity_name(rule), rule->summary);
    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++) {
        buffer_printf(out, "\n### %s\n\n%s %s\n", rule->name, rule->summary, rule->reason);
        if (rule->wrong)
            buffer_printf(out, "\n```yaml\n# reported\n%s\n\n# fine\n%s\n```\n", rule->wrong,
                          rule->right);
    }
}
