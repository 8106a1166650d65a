/* Builds the tree from libyaml's events, within the limits on depth and size. */
#include <string.h>

#include "base/json.h"
#include "base/map.h"
#include "base/text.h"
#include "spec/yaml/scan.h"

#define STANDARD_TAG "tag:yaml.org,2002:"

struct open_collection {
    struct element *element, **tail;
    const char *anchor;
    uint32_t end_of_last;
};

struct builder {
    struct arena *arena;
    struct findings *findings;
    const struct yaml_source *source;
    const char *input; /* what libyaml sees: see prepare_input() */
    struct scan scan;

    struct open_collection open[YAML_DEPTH_MAX];
    size_t depth;
    struct map anchors;
    size_t elements_left, bytes_left;

    /* libyaml's marks count characters. They lie close together, so one cursor follows them. */
    size_t characters;
    uint32_t offset;
};

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static uint32_t offset_of(struct builder *builder, yaml_mark_t mark)
{
    const char *text = builder->source->text;

    for (; builder->characters < mark.index && text[builder->offset]; builder->characters++)
        while (is_continuation(text[++builder->offset]))
            continue;
    for (; builder->characters > mark.index; builder->characters--)
        while (is_continuation(text[--builder->offset]))
            continue;
    return builder->offset;
}

static bool refuse(struct builder *builder, enum rule_id rule, struct range range,
                   const char *message, const char *help)
{
    struct finding *finding = finding_add(builder->findings, rule, range, "%s", message);

    finding_help(builder->findings, finding, "%s", help);
    return false;
}

/* Takes an element at DEPTH, with SIZE bytes of text, out of what the limits leave. */
static bool spend(struct builder *builder, size_t depth, size_t size, struct range range)
{
    if (depth >= YAML_DEPTH_MAX)
        return refuse(
            builder, RULE_TOO_LARGE, range,
            arena_printf(builder->arena, "this is nested more than %d levels deep", YAML_DEPTH_MAX),
            "look for brackets that are never closed");
    if (builder->elements_left == 0 || size > builder->bytes_left)
        return refuse(builder, RULE_TOO_LARGE, range,
                      arena_printf(builder->arena,
                                   "with aliases expanded, there are more than %d keys and "
                                   "values, or more than %s of text",
                                   YAML_ELEMENTS_MAX, units_size(YAML_SIZE_MAX).s),
                      "use fewer aliases, and name a folder in place of its files");
    builder->elements_left--;
    builder->bytes_left -= size;
    return true;
}

static void attach(struct builder *builder, struct element *element)
{
    if (builder->depth == 0) {
        builder->scan.root = element;
        return;
    }
    struct open_collection *parent = &builder->open[builder->depth - 1];
    element->in_flow = parent->element->is_flow;
    *parent->tail = element;
    parent->tail = &element->next;
    parent->end_of_last = element->range.end;
}

static struct element *add_element(struct builder *builder, enum element_kind kind,
                                   struct range range)
{
    struct element *element = arena_new(builder->arena, struct element);

    *element = (struct element){.kind = kind, .range = range, .text = ""};
    attach(builder, element);
    return element;
}

/* Keeps ELEMENT as it is now: it may yet become a map's member, or be merged away. */
static void remember_anchor(struct builder *builder, const char *anchor,
                            const struct element *element)
{
    if (anchor) {
        struct element *kept = arena_new(builder->arena, struct element);
        *kept = *element;
        map_put(builder->arena, &builder->anchors, arena_text(builder->arena, anchor), kept);
    }
}

static struct element *copy_tree(struct builder *builder, const struct element *original,
                                 size_t depth, struct range alias)
{
    if (!spend(builder, depth, strlen(original->text), alias))
        return NULL;
    struct element *copy = arena_new(builder->arena, struct element);
    struct element **tail = &copy->first;

    *copy = *original;
    copy->is_copied = true;
    copy->first = copy->next = NULL;
    if (original->key && !(copy->key = copy_tree(builder, original->key, depth, alias)))
        return NULL;
    ELEMENT_EACH (child, original) {
        if (!(*tail = copy_tree(builder, child, depth + 1, alias)))
            return NULL;
        tail = &(*tail)->next;
    }
    return copy;
}

static bool add_alias(struct builder *builder, const char *anchor, struct range range)
{
    const struct element *original = map_get(&builder->anchors, anchor);

    if (!original)
        return refuse(builder, RULE_SYNTAX, range,
                      arena_printf(builder->arena, "no value above is marked &%s", anchor),
                      "text that begins with * needs quotes");
    struct element *copy = copy_tree(builder, original, builder->depth, range);
    if (copy) {
        copy->range = range;
        attach(builder, copy);
    }
    return copy != NULL;
}

/* A tag changes how other readers take a value, so only the one that changes nothing is let by. */
static bool check_tag(struct builder *builder, const yaml_char_t *tag, const char *harmless,
                      struct range range)
{
    return !tag || text_equal((const char *)tag, harmless) ||
           refuse(builder, RULE_SYNTAX, range, "a spec has no use for YAML tags",
                  "text that begins with ! needs quotes");
}

/* The text of a scalar, or NULL. JSON's own reader takes those that prepare_input() changed. */
static const char *scalar_text(struct builder *builder, const yaml_event_t *event,
                               struct range range)
{
    struct bytes written = {builder->source->text + range.start, range.end - range.start};
    const char *text =
        arena_copy(builder->arena, event->data.scalar.value, event->data.scalar.length);
    const cJSON *string = NULL;
    struct error err;

    if (memcmp(written.data, builder->input + range.start, written.size) != 0)
        return json_parse(builder->arena, written, &string, &err) ? cJSON_GetStringValue(string)
                                                                  : NULL;
    return strlen(text) == event->data.scalar.length ? text : NULL;
}

static bool means_nothing(const char *text)
{
    return !*text || text_equal(text, "~") || text_equal(text, "null") ||
           text_equal(text, "Null") || text_equal(text, "NULL");
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event, struct range range)
{
    bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    *list_push(builder->arena, &builder->scan.scalars) = (struct scalar_place){range, is_plain};
    if (!spend(builder, builder->depth, event->data.scalar.length, range) ||
        !check_tag(builder, event->data.scalar.tag, STANDARD_TAG "str", range))
        return false;
    const char *text = scalar_text(builder, event, range);
    if (!text)
        return refuse(builder, RULE_SYNTAX, range,
                      "this text has an escape for NUL, or for half of a character",
                      "write the character itself; nothing in a spec can hold NUL");

    bool is_null = is_plain && !event->data.scalar.tag && means_nothing(text);
    struct element *element = add_element(builder, is_null ? ELEMENT_NULL : ELEMENT_TEXT, range);
    element->text = text;
    element->is_plain = is_plain;
    remember_anchor(builder, (const char *)event->data.scalar.anchor, element);
    return true;
}

static bool open_collection(struct builder *builder, const yaml_event_t *event, struct range range)
{
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    const yaml_char_t *anchor =
        is_map ? event->data.mapping_start.anchor : event->data.sequence_start.anchor;

    if (!spend(builder, builder->depth, 0, range) ||
        !(is_map ? check_tag(builder, event->data.mapping_start.tag, STANDARD_TAG "map", range)
                 : check_tag(builder, event->data.sequence_start.tag, STANDARD_TAG "seq", range)))
        return false;
    struct element *element = add_element(builder, is_map ? ELEMENT_MAP : ELEMENT_LIST, range);
    element->is_flow = is_map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                              : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    builder->open[builder->depth++] = (struct open_collection){
        .element = element,
        .tail = &element->first,
        .anchor = anchor ? arena_text(builder->arena, (const char *)anchor) : NULL,
        .end_of_last = range.end,
    };
    return true;
}

/* BRACKET is empty for a collection that just stops; libyaml puts that end at the next token. */
static void close_collection(struct builder *builder, struct range bracket)
{
    struct open_collection *open = &builder->open[--builder->depth];

    open->element->range.end = bracket.end > bracket.start ? bracket.end : open->end_of_last;
    if (builder->depth > 0)
        builder->open[builder->depth - 1].end_of_last = open->element->range.end;
    if (open->element->kind == ELEMENT_MAP)
        scan_finish_map(builder->findings, open->element);
    remember_anchor(builder, open->anchor, open->element);
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    struct range range = {.start = offset_of(builder, event->start_mark)};

    range.end = offset_of(builder, event->end_mark);
    if (event->type == YAML_STREAM_END_EVENT)
        builder->scan.is_whole = true;
    if (builder->depth > 0 &&
        (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT))
        close_collection(builder, range);

    bool opens =
        event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT;
    if (!opens && event->type != YAML_SCALAR_EVENT && event->type != YAML_ALIAS_EVENT)
        return true;
    if (builder->depth == 0 && builder->scan.root)
        return (!opens && range.start == range.end) ||
               refuse(builder, RULE_SYNTAX, range, "a second document begins here",
                      "keep one spec in a file: remove the --- above, or move this part away");
    if (event->type == YAML_ALIAS_EVENT)
        return add_alias(builder, (const char *)event->data.alias.anchor, range);
    return opens ? open_collection(builder, event, range) : add_scalar(builder, event, range);
}

/*
 * The text with the same offsets, but for two things. It ends in a newline, so that a block of
 * text at the end means the same with and without one. And in JSON, each half of a pair such as
 * \ud83d\ude00, which libyaml refuses, is made another escape.
 */
static struct bytes prepare_input(struct arena *arena, const struct yaml_source *source)
{
    bool is_ended = source->size > 0 && strchr("\r\n", source->text[source->size - 1]);
    char *input = arena_printf(arena, "%s%s", source->text, is_ended ? "" : "\n");

    if (input[strspn(input, " \t\r\n")] == '{')
        for (char *at = strchr(input, '\\'); at; at = strchr(at + 2, '\\'))
            if (at[1] == 'u' && (at[2] | 0x20) == 'd' && at[3] > '7')
                at[2] = '0';
    return bytes_of_text(input);
}

struct scan scan_tree(struct findings *findings, const struct yaml_source *source, unsigned slack)
{
    struct bytes input = prepare_input(findings->arena, source);
    struct builder builder = {.arena = findings->arena,
                              .findings = findings,
                              .source = source,
                              .input = input.data,
                              .elements_left = (size_t)YAML_ELEMENTS_MAX * slack,
                              .bytes_left = YAML_SIZE_MAX * slack};
    yaml_parser_t parser;
    yaml_event_t event;

    if (!yaml_parser_initialize(&parser))
        return (struct scan){.problem = "out of memory"};
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser, (const unsigned char *)input.data, input.size);
    for (bool goes_on = true; goes_on && yaml_parser_parse(&parser, &event);) {
        goes_on = take_event(&builder, &event) && !builder.scan.is_whole;
        builder.scan.stopped = builder.offset;
        yaml_event_delete(&event);
    }
    if (parser.error) {
        builder.scan.problem = parser.problem ? parser.problem : "out of memory";
        builder.scan.context = parser.context;
        builder.scan.stopped = offset_of(&builder, parser.problem_mark);
        builder.scan.opened = offset_of(&builder, parser.context_mark);
    }
    yaml_parser_delete(&parser);
    while (builder.depth > 0)
        close_collection(&builder, (struct range){0});
    return builder.scan;
}
