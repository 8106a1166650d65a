/* Repairs a text until libyaml takes it, so that no second, laxer parser is needed. */
#include "spec/lsp/sketch.h"

#include <string.h>

#include "spec/fields/read.h"

/* Each repair parses anew, so a large text gets fewer of them. */
#define REPAIRS_MAX 16
#define REPAIR_BYTES_MAX (1 * MIB)

#define NOWHERE UINT32_MAX

static size_t indent_of(const struct yaml_source *source, uint32_t offset)
{
    return strspn(source->text + source_line(source, source_line_at(source, offset)).start, " \t");
}

/* Whether blanking LINE would take away GOAL, or what it is indented beneath. */
static bool is_needed_for(const struct yaml_source *source, struct range line, uint32_t goal)
{
    if (goal == NOWHERE || goal < line.start)
        return false;
    for (uint32_t at = goal; at > line.end;
         at = source_line(source, source_line_at(source, at)).start - 1) {
        struct range between = source_line(source, source_line_at(source, at));
        size_t indent = indent_of(source, at);
        if (indent < between.end - between.start && indent <= indent_of(source, line.start))
            return false;
    }
    return true;
}

/* Blanks the faulty lines of TEXT one by one, but none that GOAL needs. */
static struct document *repair(struct arena *arena, char *text, uint32_t goal)
{
    struct document *sketch = arena_new(arena, struct document);
    struct bytes bytes = bytes_of_text(text);

    for (size_t repairs = 0;; repairs++) {
        *sketch = (struct document){.arena = arena, .findings.arena = arena};
        sketch->yaml = yaml_read(&sketch->findings, bytes, 1);

        const struct yaml_source *source = &sketch->yaml.source;
        struct range line = source_line(source, source_line_at(source, sketch->yaml.fault));
        if (sketch->yaml.is_whole || repairs == REPAIRS_MAX ||
            repairs * bytes.size > REPAIR_BYTES_MAX || source->size != bytes.size ||
            indent_of(source, line.start) >= line.end - line.start ||
            is_needed_for(source, line, goal))
            break;
        memset(text + line.start, ' ', line.end - line.start);
    }
    if (sketch->yaml.root)
        fields_read(sketch);
    return sketch;
}

struct document *sketch_read(struct arena *arena, const struct yaml_source *source)
{
    return repair(arena, arena_text(arena, source->text), NOWHERE);
}

static bool touches(const struct element *element, uint32_t offset)
{
    return element->kind == ELEMENT_TEXT && !element->is_copied && element->range.start <= offset &&
           offset <= element->range.end;
}

static struct spot find_within(const struct element *parent, uint32_t offset)
{
    ELEMENT_EACH (child, parent) {
        if (child->key && touches(child->key, offset))
            return (struct spot){child, parent, true};
        struct spot spot = touches(child, offset) ? (struct spot){child, parent, false}
                                                  : find_within(child, offset);
        if (spot.element)
            return spot;
    }
    return (struct spot){0};
}

struct spot sketch_find(const struct document *sketch, uint32_t offset)
{
    const struct element *root = sketch->yaml.root;
    return root && touches(root, offset) ? (struct spot){.element = root}
                                         : find_within(root, offset);
}

struct spot sketch_foresee(struct arena *arena, const struct yaml_source *source, struct range word)
{
    /* The word as it stands, and as a key; first with the rest of the text, then cut off. */
    static const struct attempt {
        const char *after;
        bool keeps_rest;
    } attempts[] = {{"", true}, {": x", true}, {"", false}, {": x", false}};
    const char *rest = source->text + word.end;
    char quote[2] = {0};

    if (word.start > 0 && strchr("\"'", source->text[word.start - 1])) {
        quote[0] = source->text[word.start - 1];
        rest += *rest == quote[0];
    }
    for (const struct attempt *attempt = attempts; attempt < attempts + COUNT_OF(attempts);
         attempt++) {
        char *text = arena_printf(arena, "%.*s_%s%s%s", (int)word.start, source->text, quote,
                                  attempt->after, attempt->keeps_rest ? rest : "");
        struct document *sketch = repair(arena, text, word.start);
        struct spot spot = sketch_find(sketch, word.start);
        if (spot.element && (sketch->yaml.is_whole || !attempt->keeps_rest))
            return spot;
    }
    return (struct spot){0};
}
