/* Hover, going to a grant's definition, and the outline. */
#include <string.h>

#include "base/text.h"
#include "spec/fields/manual.h"
#include "spec/lock.h"
#include "spec/lsp/request.h"
#include "spec/lsp/sketch.h"

/* The protocol's SymbolKind. */
enum { SYMBOL_PROPERTY = 7, SYMBOL_ARRAY = 18, SYMBOL_OBJECT = 19 };

/* Enough for any outline that a person scrolls through, in each list. */
#define SYMBOLS_MAX 500
#define OUTLINE_LEVELS 2

static struct spot spot_at_cursor(const struct lsp_request *request, const struct document *sketch)
{
    return sketch_find(sketch, request_offset(request, json_get(request->params, "position")));
}

static bool holds(struct spot spot, const struct value_type *type)
{
    return spot.element && !spot.is_key && spot.element->value && spot.element->field->type == type;
}

static const struct element *grant_at(const struct document *sketch, struct spot spot)
{
    return holds(spot, &type_grant_name)
               ? element_get(element_get(sketch->yaml.root, "grants"), spot.element->value)
               : NULL;
}

/* The lock's set for a list of packages: a build step's, or else the root's. */
static const char *set_of(struct arena *arena, const struct document *sketch,
                          const struct element *packages)
{
    size_t index = 0;

    ELEMENT_EACH (step, element_get(sketch->yaml.root, "build")) {
        if (element_get(step, "packages") == packages)
            return lock_step_set(arena, index);
        index++;
    }
    return LOCK_SET_ROOT;
}

/* Text from a file, as code that can't end its own span or block. */
static const char *as_code(struct arena *arena, const char *text)
{
    char *code = arena_text(arena, text);

    for (char *tick = strchr(code, '`'); tick; tick = strchr(tick, '`'))
        *tick = '\'';
    return code;
}

static const char *describe_package(const struct lsp_request *request,
                                    const struct document *sketch, struct spot spot)
{
    struct arena *arena = request->arena;
    const struct lock_set *set = NULL;
    struct lock lock;
    struct error err;

    if (text_equal(spot.element->value, SPEC_SHELL_TOOLS))
        return "**" SPEC_SHELL_TOOLS "** stands for a shell and the usual commands.";
    if (request->path && lock_load(arena, spec_lock_path(arena, request->path), &lock, &err))
        set = lock_find_set(&lock, set_of(arena, sketch, spot.parent));
    const struct lock_package *package = set ? lock_find_package(set, spot.element->value) : NULL;
    if (!package)
        return arena_printf(arena, "**%s** is not locked under this name. `hutch lock` pins it.",
                            spot.element->value);
    return arena_printf(arena, "**%s** is locked at `%s`, from `%s`; %s to download.",
                        spot.element->value, as_code(arena, text_printable(package->version).s),
                        as_code(arena, text_printable(package->suite).s),
                        units_size(package->size).s);
}

static const char *describe(const struct lsp_request *request, const struct document *sketch,
                            struct spot spot)
{
    struct arena *arena = request->arena;
    const struct spec_field *field = spot.element->field;
    const struct element *grant = grant_at(sketch, spot);

    if (grant)
        return arena_printf(arena, "```yaml\n%s: %s\n```", spot.element->value,
                            as_code(arena, source_copy(arena, &request->source, grant->range)));
    if (holds(spot, &type_package))
        return describe_package(request, sketch, spot);
    if (!field)
        return spot.is_key ? habit_advice(spot.element->key->text) : NULL;
    if (holds(spot, field->type) && !field->type->pattern)
        for (const struct field_choice *choice = field->type->choices; choice && choice->name;
             choice++)
            if (text_equal(choice->name, spot.element->value))
                return arena_printf(arena, "**%s**: %s", choice->name, choice->help);
    return manual_describe(arena, field);
}

void answer_hover(struct lsp_request *request)
{
    const struct document *sketch = sketch_read(request->arena, &request->source);
    struct spot spot = spot_at_cursor(request, sketch);
    const char *markdown = spot.element ? describe(request, sketch, spot) : NULL;

    if (!markdown) {
        json_put_raw(request->json, "result", "null");
        return;
    }
    json_begin_object(request->json, "result");
    put_markdown(request, "contents", markdown);
    put_range(request, "range", spot.is_key ? spot.element->key->range : spot.element->range);
    json_end_object(request->json);
}

void answer_definition(struct lsp_request *request)
{
    const struct document *sketch = sketch_read(request->arena, &request->source);
    const struct element *grant = grant_at(sketch, spot_at_cursor(request, sketch));

    if (!grant) {
        json_put_raw(request->json, "result", "null");
        return;
    }
    json_begin_object(request->json, "result");
    json_put_text(request->json, "uri", request->uri);
    put_range(request, "range", grant->key->range);
    json_end_object(request->json);
}

/* A member goes by its key, an entry of `files` by its target, and a step by its number. */
static const char *symbol_name(struct arena *arena, const struct element *element, size_t number)
{
    const char *name = element->key ? element->key->text : element_value(element, "to");
    return name && name[strspn(name, " \t\r\n")] ? name : arena_printf(arena, "%zu", number);
}

static void put_symbols(struct lsp_request *request, const char *key, const struct element *parent,
                        unsigned levels)
{
    size_t count = 0;

    json_begin_array(request->json, key);
    ELEMENT_EACH (child, parent) {
        struct range name = element_handle(child);
        if ((child->key ? child->key->is_copied : child->kind != ELEMENT_MAP || child->is_copied) ||
            ++count > SYMBOLS_MAX)
            continue;
        json_begin_object(request->json, NULL);
        json_put_text(request->json, "name", symbol_name(request->arena, child, count));
        json_put_number(request->json, "kind",
                        child->kind == ELEMENT_MAP    ? SYMBOL_OBJECT
                        : child->kind == ELEMENT_LIST ? SYMBOL_ARRAY
                                                      : SYMBOL_PROPERTY);
        put_range(request, "selectionRange", name);
        put_range(request, "range",
                  (struct range){SMALLER(name.start, child->range.start),
                                 LARGER(name.end, child->range.end)});
        if (levels > 1)
            put_symbols(request, "children", child, levels - 1);
        json_end_object(request->json);
    }
    json_end_array(request->json);
}

void answer_outline(struct lsp_request *request)
{
    put_symbols(request, "result", sketch_read(request->arena, &request->source)->yaml.root,
                OUTLINE_LEVELS);
}
