/* Writing YAML values, and edits that put them into a document. */
#include "spec/yaml/edit.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "spec/yaml/characters.h"

/* A list in brackets that would be longer than this gets a line for each item. */
#define LIST_WIDTH_MAX 72

static const struct edit no_edit = {0};

const char *yaml_quoted(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer quoted = {0};

    while (*text) {
        uint32_t code = 0xfffd;
        size_t size = text_decode(text, strnlen(text, 4), &code);

        if (code == '"' || code == '\\' || code == '\n')
            buffer_printf(&quoted, "\\%c", code == '\n' ? 'n' : *text);
        else if (size == 0 || code < ' ' || character_needs_quotes(code))
            buffer_printf(&quoted, "\\u%04x", code);
        else
            buffer_append(&quoted, text, size);
        text += LARGER(size, 1);
    }
    return arena_printf(arena, "\"%s\"", buffer_text(&quoted));
}

static bool reads_as_other_type(const char *text)
{
    static const char *const words[] = {"true", "false", "yes", "no",  "on",
                                        "off",  "y",     "n",   "null"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789abcdefEox_.+-")];
}

const char *yaml_scalar(struct arena *arena, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "/._+-=*";
    bool is_plain = !text[strspn(text, plain)] && !strchr("*=", *text) &&
                    !text_starts_with(text, "---") && !text_equal(text, "-");

    return is_plain && !reads_as_other_type(text) ? text : yaml_quoted(arena, text);
}

static bool is_json(const struct yaml *yaml)
{
    const struct element *first = element_first(yaml->root);
    return yaml->root && yaml->root->is_flow && (!first || !first->key || !first->key->is_plain);
}

const char *edit_scalar(struct arena *arena, const struct yaml *yaml, const char *text)
{
    return is_json(yaml) ? yaml_quoted(arena, text) : yaml_scalar(arena, text);
}

static const char *joined_items(struct arena *arena, const struct yaml *yaml,
                                const struct strings *items, const char *separator)
{
    struct strings written = {0};

    LIST_EACH (item, items)
        *list_push(arena, &written) = edit_scalar(arena, yaml, *item);
    return strings_join(arena, &written, separator);
}

const char *edit_list(struct arena *arena, const struct yaml *yaml, const struct strings *items)
{
    return arena_printf(arena, "[%s]", joined_items(arena, yaml, items, ", "));
}

/* An anchor, a tag or a block's last line end lies within an element's range, and would be lost. */
static bool is_bare(const struct yaml *yaml, const struct element *element)
{
    return !element->is_copied && !strchr("&!|>", yaml->source.text[element->range.start]);
}

struct edit edit_replace(const struct yaml *yaml, const struct element *element,
                         const char *written)
{
    bool is_absent = element->range.start == element->range.end;
    return is_bare(yaml, element) && !is_absent ? (struct edit){element->range, written} : no_edit;
}

struct edit edit_set_text(struct arena *arena, const struct yaml *yaml,
                          const struct element *element, const char *text)
{
    bool is_number = strspn(element->text, "0123456789") && !text[strspn(text, "0123456789.")];

    if (element->kind == ELEMENT_TEXT && !element->is_plain)
        return edit_replace(yaml, element, yaml_quoted(arena, text));
    return edit_replace(yaml, element, is_number ? text : edit_scalar(arena, yaml, text));
}

/* The last child that is written within PARENT, or NULL. */
static const struct element *last_written(const struct element *parent)
{
    const struct element *last = NULL;

    ELEMENT_EACH (child, parent)
        if (child->range.start >= parent->range.start)
            last = child;
    return last;
}

/* A line end, and what puts the next line's text beneath CHILD: indentation, and an item's dash. */
static const char *line_break_for(struct arena *arena, const struct yaml *yaml,
                                  const struct element *child)
{
    const struct yaml_source *source = &yaml->source;
    uint32_t start = child->key ? child->key->range.start : child->range.start;
    struct range before = {source_line(source, source_line_at(source, start)).start, start};
    const char *prefix = source_copy(arena, source, before);

    if (prefix[strspn(prefix, " \t-")])
        return NULL;
    if (child->key && strchr(prefix, '-'))
        prefix = arena_printf(arena, "%*s", (int)strlen(prefix), "");
    return arena_printf(arena, "%s%s", source_newline(source), prefix);
}

/* Where the children that follow LAST go, and in *SEPARATOR_OUT what comes before each. */
static uint32_t place_after(struct arena *arena, const struct yaml *yaml,
                            const struct element *last, const char **separator_out)
{
    const char *line_break = line_break_for(arena, yaml, last);
    const struct yaml_source *source = &yaml->source;

    if (last->in_flow) {
        *separator_out = arena_printf(arena, ",%s", line_break ? line_break : " ");
        return last->range.end;
    }
    *separator_out = line_break;
    return source_line(source, source_line_at(source, last->range.end - 1)).end;
}

/* Adds ITEMS, or else WRITTEN, to the end of PARENT. */
static struct edit append(struct arena *arena, const struct yaml *yaml,
                          const struct element *parent, const char *written,
                          const struct strings *items)
{
    const struct element *last = last_written(parent);
    const char *separator = ", ";
    uint32_t at = parent->range.end - 1;

    if (!is_bare(yaml, parent) || (!last && (parent->first || !parent->is_flow)))
        return no_edit;
    if (last)
        at = place_after(arena, yaml, last, &separator);
    if (!separator)
        return no_edit;
    if (items)
        written = joined_items(arena, yaml, items, separator);
    return (struct edit){{at, at}, arena_printf(arena, "%s%s", last ? separator : "", written)};
}

struct edit edit_add_member(struct arena *arena, const struct yaml *yaml, const struct element *map,
                            const char *key, const char *written)
{
    const char *space = strchr("\r\n", *written) ? "" : " ";

    if (map->kind != ELEMENT_MAP)
        return no_edit;
    return append(arena, yaml, map,
                  arena_printf(arena, "%s:%s%s", edit_scalar(arena, yaml, key), space, written),
                  NULL);
}

static struct edit add_items(struct arena *arena, const struct yaml *yaml,
                             const struct element *list, const struct strings *items)
{
    return list->kind == ELEMENT_LIST ? append(arena, yaml, list, "", items) : no_edit;
}

struct edit edit_extend(struct arena *arena, const struct yaml *yaml, const struct element *map,
                        const char *key, const struct strings *items)
{
    const struct element *list = element_get(map, key), *last = last_written(map);
    const char *written = edit_list(arena, yaml, items);

    if (list)
        return add_items(arena, yaml, list, items);
    const char *line_break = last && !map->is_flow ? line_break_for(arena, yaml, last) : NULL;
    if (line_break && strlen(written) > LIST_WIDTH_MAX) {
        const char *dash = arena_printf(arena, "%s  - ", line_break);
        written = arena_printf(arena, "%s%s", dash, joined_items(arena, yaml, items, dash));
    }
    return edit_add_member(arena, yaml, map, key, written);
}

struct edit edit_remove_next(const struct yaml *yaml, const struct element *previous)
{
    const struct yaml_source *source = &yaml->source;
    const struct element *item = previous->next;
    struct range range = {previous->range.end, item->range.end};

    if (!is_bare(yaml, item) || !is_bare(yaml, previous))
        return no_edit;
    if (!item->in_flow) {
        uint32_t line = source_line_at(source, item->range.start);
        if (line == 0 || line != source_line_at(source, item->range.end))
            return no_edit;
        range = (struct range){source_line(source, line - 1).end, source_line(source, line).end};
    }
    if (range.start < previous->range.end ||
        memchr(source->text + range.start, '#', range.end - range.start) ||
        (!item->in_flow &&
         !memchr(source->text + range.start, '-', item->range.start - range.start)))
        return no_edit;
    return (struct edit){range, ""};
}

static int compare_edits(const void *left, const void *right)
{
    const struct edit *a = left, *b = right;

    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    return strcmp(a->text, b->text);
}

size_t edits_apply(const struct yaml_source *source, struct edits *edits, struct buffer *out)
{
    const struct edit *previous = NULL;
    uint32_t copied = 0;
    size_t applied = 0;

    list_sort(edits, compare_edits);
    LIST_EACH (edit, edits) {
        if (previous && (edit->range.start < copied || edit->range.start == previous->range.start))
            continue;
        buffer_append(out, source->text + copied, edit->range.start - copied);
        buffer_append_text(out, edit->text);
        copied = edit->range.end;
        previous = edit;
        applied++;
    }
    buffer_append(out, source->text + copied, source->size - copied);
    return applied;
}
