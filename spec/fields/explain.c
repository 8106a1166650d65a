/* Findings about a spec's structure, each with the likeliest remedy. */
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "spec/fields/read.h"
#include "spec/shell_words.h"

static const char *list_keys(struct arena *arena, const struct record *record, int kind)
{
    struct strings names = {0};

    FIELD_EACH (field, record)
        if (field_belongs(field, kind) && !strings_contain(&names, field->name))
            *list_push(arena, &names) = field->name;
    return strings_join(arena, &names, ", ");
}

/* Where else in a spec KEY is a field, or NULL. */
static const char *home_of(struct arena *arena, const char *key)
{
    if (field_find(field_spec.record, key, NO_KIND))
        return "at the top level, with no indentation";
    FIELD_EACH (field, field_spec.record) {
        const struct record *record = field->entry ? field->entry->record : field->record;
        if (record && field_find(record, key, NO_KIND))
            return arena_printf(arena, "%s %s",
                                field->shape == SHAPE_RECORD ? "under" : "in an entry of",
                                field->name);
    }
    return NULL;
}

static const char *report_unknown_key(struct document *document, const struct record *record,
                                      int kind, const struct element *map,
                                      const struct element *key)
{
    struct findings *findings = &document->findings;
    struct suggestion suggestion = {.typed = key->text};
    const char *home = home_of(document->arena, key->text);
    struct finding *finding =
        finding_add(findings, RULE_UNKNOWN_KEY, key->range, "%s has no field \"%s\"", record->noun,
                    text_printable(key->text).s);

    FIELD_EACH (field, record)
        if (field_belongs(field, kind))
            suggestion_consider(&suggestion, field->name);
    if (home) {
        finding_help(findings, finding, "it belongs %s", home);
    } else if (strpbrk(key->text, ":=")) {
        finding_help(findings, finding, "write key: value, with a space after the colon");
    } else if (suggestion.best) {
        bool is_sure =
            suggestion.distance <= 1 && strlen(key->text) > 3 && !element_get(map, suggestion.best);
        finding_help(findings, finding, "did you mean %s?", suggestion.best);
        finding_fix(finding, is_sure ? FIX_SAFE : FIX_GUESS,
                    edit_set_text(document->arena, &document->yaml, key, suggestion.best));
        return suggestion.best;
    } else {
        finding_help(findings, finding, "its fields are %s",
                     list_keys(document->arena, record, kind));
    }
    return NULL;
}

const char *report_stray_key(struct document *document, const struct record *record, int kind,
                             const struct element *map, const struct element *member)
{
    struct findings *findings = &document->findings;
    const struct element *key = member->key;
    const char *advice = habit_advice(key->text);
    struct finding *finding = NULL;

    if (field_find(record, key->text, NO_KIND)) {
        finding =
            finding_add(findings, RULE_MISPLACED_KEY, key->range, "%s with %s can't have %s too",
                        record->noun, record->kind_keys[kind], key->text);
        finding_help(findings, finding,
                     "remove it, or give it an entry of its own; this one takes %s",
                     list_keys(document->arena, record, kind));
    } else if (advice) {
        finding = finding_add(findings, RULE_CONTAINER_HABIT, key->range,
                              "%s is a setting of containers, and no field of %s", key->text,
                              record->noun);
        finding_help(findings, finding, "%s", advice);
    } else {
        return report_unknown_key(document, record, kind, map, key);
    }
    return NULL;
}

void report_missing_key(struct document *document, const struct record *record,
                        const struct element *map, const struct field_path *path,
                        const struct spec_field *field)
{
    struct findings *findings = &document->findings;
    const char *subject = field_path_text(document->arena, path);
    struct finding *finding = finding_add(findings, RULE_MISSING_KEY, element_handle(map),
                                          "%s has no %s", subject, field ? field->name : "kind");
    struct strings kinds = {0};

    if (finding && field) {
        finding_help(findings, finding, "add a line such as %s: %s", field->name, field->example);
        if (field->type == &type_format)
            finding_fix(finding, FIX_SAFE,
                        edit_add_member(document->arena, &document->yaml, map, field->name,
                                        field->example));
    } else if (finding) {
        for (const char *const *key = record->kind_keys; *key; key++)
            *list_push(document->arena, &kinds) = *key;
        finding_help(findings, finding, "give it one of %s",
                     strings_join(document->arena, &kinds, ", "));
    }
}

void report_shell_line(struct document *document, const struct element *element, const char *text)
{
    struct arena *arena = document->arena;
    struct findings *findings = &document->findings;
    struct finding *finding =
        finding_add(findings, RULE_SHELL_LINE, element->range,
                    "command is one line, and the guest has no shell to split it");
    struct strings words = {0};

    if (!shell_words_split(arena, text, &words)) {
        finding_help(findings, finding,
                     "list the program and each argument; to run a script, add the package dash "
                     "and allow: [shell], and write [/bin/sh, -c, \"...\"]");
        return;
    }
    const char *written = edit_list(arena, &document->yaml, &words);
    finding_help(findings, finding, "write %s", written);
    if (element->kind == ELEMENT_TEXT)
        finding_fix(finding, FIX_SAFE, edit_replace(&document->yaml, element, written));
    else if (element->is_flow)
        finding_fix(finding, FIX_GUESS, edit_replace(&document->yaml, element, written));
}

/* `packages: jq curl` and `packages: jq, curl` mean two names; other text is one item. */
static const char *as_list(struct document *document, const struct spec_field *field,
                           const char *text)
{
    struct strings items = {0};

    if (field->type->first || field->type->choices)
        items = strings_split(document->arena, text, ", ");
    else
        *list_push(document->arena, &items) = text;
    return edit_list(document->arena, &document->yaml, &items);
}

void report_wrong_type(struct document *document, const struct spec_field *field,
                       const struct element *element, const struct field_path *path,
                       const char *wanted)
{
    struct findings *findings = &document->findings;
    bool is_unlisted =
        element->kind == ELEMENT_TEXT && (field->shape == SHAPE_LIST || field->shape == SHAPE_SET);

    if (is_unlisted && field->shape == SHAPE_LIST) {
        report_shell_line(document, element, element->text);
        return;
    }
    struct finding *finding = finding_add(
        findings, RULE_WRONG_TYPE,
        element->range.end > element->range.start ? element->range : element_handle(element),
        "%s is %s, and must be %s",
        findings->errors < FINDINGS_MAX ? field_path_text(document->arena, path) : "",
        element_kind_name(element), wanted);

    if (finding && is_unlisted) {
        const char *written = as_list(document, field, element->text);
        finding_help(findings, finding, "write %s", written);
        finding_fix(finding,
                    strchr(element->text, ',') && !field->type->first ? FIX_GUESS : FIX_SAFE,
                    edit_replace(&document->yaml, element, written));
    } else if (field->type == &type_text && (element->kind == ELEMENT_MAP || *element->text)) {
        finding_help(findings, finding, "put it in quotes");
    } else if (path->parent) {
        finding_help(findings, finding, "write it like %s: %s",
                     element->key && text_equal(field->name, "NAME")
                         ? text_printable(element->key->text).s
                         : field->name,
                     field->example);
    } else {
        finding_help(findings, finding, "hutch init writes a spec to start from");
    }
}
