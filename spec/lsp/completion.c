/* Completion of keys and values. */
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/fields/manual.h"
#include "spec/fields/read.h"
#include "spec/lsp/request.h"
#include "spec/lsp/sketch.h"

/* Of packages and files, this many are offered; the client asks again as the word grows. */
#define OFFERS_MAX 200

/* Debian's names take about 1.3 MB. */
#define PACKAGE_NAMES_SIZE_MAX (16 * MIB)

#define WORD_BREAKS " \t\r\n,[]{}\"'"

/* The protocol's CompletionItemKind. */
enum offer_kind {
    OFFER_PACKAGE = 9,
    OFFER_KEY = 10,
    OFFER_VALUE = 12,
    OFFER_FILE = 17,
    OFFER_GRANT = 18,
    OFFER_FOLDER = 19
};

struct completion {
    struct lsp_request *request;
    struct range word;
    const char *typed; /* the word up to the cursor */
    struct spot spot;
    bool is_quoted, is_json;
    size_t count;
};

static const char *written(const struct completion *completion, const char *text)
{
    struct arena *arena = completion->request->arena;

    if (completion->is_quoted)
        return text;
    return completion->is_json ? yaml_quoted(arena, text) : yaml_scalar(arena, text);
}

static void offer(struct completion *completion, enum offer_kind kind, const char *label,
                  const char *text, const char *detail, const char *documentation)
{
    struct lsp_request *request = completion->request;

    json_begin_object(request->json, NULL);
    json_put_text(request->json, "label", label);
    json_put_number(request->json, "kind", kind);
    json_put_text(request->json, "sortText",
                  arena_printf(request->arena, "%04zu", completion->count++));
    if (detail)
        json_put_text(request->json, "detail", detail);
    if (documentation)
        put_markdown(request, "documentation", documentation);
    put_text_edit(request, "textEdit", (struct edit){completion->word, text});
    json_end_object(request->json);
}

/* Whether the word follows its key on one line, where a list or a map needs brackets. */
static bool follows_key(const struct completion *completion)
{
    const struct yaml_source *source = &completion->request->source;
    const struct element *key = completion->spot.element->key;

    return !completion->spot.is_key && key && !completion->is_quoted &&
           source_line_at(source, key->range.start) ==
               source_line_at(source, completion->word.start);
}

static const char *key_text(const struct completion *completion, const struct spec_field *field)
{
    struct arena *arena = completion->request->arena;
    const struct element *element = completion->spot.element;
    const char *name = written(completion, field->name);
    bool opens_map = !completion->spot.is_key;

    if (completion->is_quoted || completion->request->source.text[completion->word.end] == ':')
        return name;
    if (opens_map && element->key && element->field->shape == SHAPE_RECORDS)
        return arena_printf(arena, follows_key(completion) ? "[{%s: }]" : "- %s: ", name);
    if (opens_map && (follows_key(completion) || element->in_flow))
        return arena_printf(arena, "{%s: }", name);
    return arena_printf(arena, "%s: ", name);
}

/* Until a record has a kind, only the keys that give it one and those of all kinds are offered. */
static void offer_keys(struct completion *completion, const struct record *record,
                       const struct element *map)
{
    struct arena *arena = completion->request->arena;
    int kind = record_kind_of(record, map);

    FIELD_EACH (field, record) {
        int new_kind = record_kind_with(record, kind, field->name);
        bool fits = new_kind == NO_KIND ? !field->kinds : field_belongs(field, new_kind);
        if (fits && !element_get(map, field->name))
            offer(completion, OFFER_KEY, field->name, key_text(completion, field),
                  field_noun(arena, field), manual_describe(arena, field));
    }
}

static bool is_listed(const struct completion *completion, const char *value)
{
    if (!completion->spot.element->key)
        ELEMENT_EACH (item, completion->spot.parent)
            if (text_equal(item->value, value))
                return true;
    return false;
}

static void offer_value(struct completion *completion, enum offer_kind kind, const char *value,
                        const char *detail)
{
    const struct spec_field *field = completion->spot.element->field;
    bool is_literal =
        field->type->storage != STORE_TEXT &&
        (!completion->is_json || field->type == &type_flag || !value[strspn(value, DIGITS ".")]);
    const char *text = is_literal ? value : written(completion, value);

    if (field->shape != SHAPE_ONE && completion->spot.element->key && !completion->is_quoted)
        text = arena_printf(completion->request->arena, follows_key(completion) ? "[%s]" : "- %s",
                            text);
    if (!is_listed(completion, value))
        offer(completion, kind, value, text, detail, NULL);
}

/* The names are cached, in sorted order, whenever a lock is made. */
static void offer_packages(struct completion *completion)
{
    struct arena *arena = completion->request->arena;
    const char *path = NULL;
    struct bytes names = {0};
    struct error err;

    if (!home_path(arena, HOME_CACHE, "debian/package-names", &path, &err) ||
        !file_read(arena, path, PACKAGE_NAMES_SIZE_MAX, &names, &err))
        return;
    for (const char *line = names.data; *line && completion->count < OFFERS_MAX;) {
        size_t length = strcspn(line, "\n");
        if (text_starts_with(line, completion->typed))
            offer_value(completion, OFFER_PACKAGE, arena_copy(arena, line, length), NULL);
        line += length + (line[length] == '\n');
    }
}

static void offer_paths(struct completion *completion)
{
    struct arena *arena = completion->request->arena;
    const char *slash = strrchr(completion->typed, '/'),
               *start = slash ? slash + 1 : completion->typed;
    const char *inner = arena_copy(arena, completion->typed, (size_t)(start - completion->typed));
    const char *folder =
        arena_printf(arena, "%s/%s", path_parent(arena, completion->request->path), inner);
    struct strings names = {0};
    struct error err;

    if (inner[0] == '/' || !folder_list(arena, folder, &names, &err))
        return;
    LIST_EACH (name, &names) {
        if (completion->count == OFFERS_MAX || !text_starts_with(*name, start) ||
            (**name == '.' && !*start))
            continue;
        bool is_folder = folder_exists(path_join(arena, folder, *name));
        offer_value(completion, is_folder ? OFFER_FOLDER : OFFER_FILE,
                    arena_printf(arena, "%s%s%s", inner, *name, is_folder ? "/" : ""), NULL);
    }
}

/* A secret is for an egress grant; a band takes any. */
static void offer_grants(struct completion *completion)
{
    const struct document *sketch =
        sketch_read(completion->request->arena, &completion->request->source);
    bool needs_egress = completion->spot.element->field->shape == SHAPE_ONE;

    ELEMENT_EACH (grant, element_get(sketch->yaml.root, "grants"))
        if (grant->key && grant->key->value && (!needs_egress || element_get(grant, "egress")))
            offer_value(completion, OFFER_GRANT, grant->key->value,
                        grant->first && grant->first->key ? grant->first->key->text : NULL);
}

static void offer_values(struct completion *completion, const struct spec_field *field)
{
    const struct value_type *type = field->type;

    if (type == &type_package)
        offer_packages(completion);
    else if (type == &type_host_path && completion->request->path)
        offer_paths(completion);
    else if (type == &type_grant_name)
        offer_grants(completion);
    else if (field->shape == SHAPE_ONE && type != &type_text && type != &type_script &&
             (!type->choices || type == &type_time_limit)) {
        if (field->fallback)
            offer_value(completion, OFFER_VALUE, field->fallback, "the default");
        offer_value(completion, OFFER_VALUE, field->example, "an example");
    }
    for (const struct field_choice *choice = type->choices; choice && choice->name; choice++)
        offer_value(completion, OFFER_VALUE, choice->name, choice->help);
}

static void offer_all(struct completion *completion)
{
    const struct spot *spot = &completion->spot;
    const struct spec_field *field = spot->is_key ? spot->parent->field : spot->element->field;

    if (field && field->record)
        offer_keys(completion, field->record, spot->is_key ? spot->parent : NULL);
    else if (field && !spot->is_key && field->shape != SHAPE_NAMED)
        offer_values(completion, field);
}

void answer_completion(struct lsp_request *request)
{
    const char *text = request->source.text;
    uint32_t cursor = request_offset(request, json_get(request->params, "position"));
    struct completion completion = {.request = request, .word = {cursor, cursor}};
    struct range *word = &completion.word;

    while (word->start > 0 && !strchr(WORD_BREAKS, text[word->start - 1]))
        word->start--;
    word->end += (uint32_t)strcspn(text + cursor, WORD_BREAKS ":");
    completion.typed =
        source_copy(request->arena, &request->source, (struct range){word->start, cursor});
    completion.is_quoted = word->start > 0 && strchr("\"'", text[word->start - 1]);
    completion.is_json = text[strspn(text, " \t\r\n")] == '{';
    if (text[word->start] != '#' && !text_ends_with(completion.typed, ":"))
        completion.spot = sketch_foresee(request->arena, &request->source, *word);

    json_begin_object(request->json, "result");
    json_begin_array(request->json, "items");
    if (completion.spot.element)
        offer_all(&completion);
    json_end_array(request->json);
    json_put_bool(request->json, "isIncomplete", completion.count >= OFFERS_MAX);
    json_end_object(request->json);
}
