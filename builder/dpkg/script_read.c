/* Following a shell script's variables, loops and functions, without running it. */
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/dpkg/script.h"

/* Real scripts take some thousands of steps; one that takes more is read only that far. */
#define BUDGET MIB   /* commands looked at, plus bytes expanded */
#define DEPTH_MAX 16 /* of calls and loops */

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char unknown[] = {SCRIPT_UNKNOWN, '\0'};

struct script_range {
    const struct script_command *start, *end;
};

struct script_reader {
    struct arena *arena;
    struct map variables, functions;
    struct strings arguments; /* $0 first */
    struct script_commands found;
    uint64_t spent;
    unsigned depth;
};

/* The fields that a word expands to, as they grow. */
struct expansion {
    struct script_reader *reader;
    struct strings *fields;
    struct buffer field;
    bool has_field, may_split;
};

static void end_field(struct expansion *out)
{
    struct arena *arena = out->reader->arena;

    if (out->has_field)
        *list_push(arena, out->fields) = arena_text(arena, buffer_text(&out->field));
    buffer_clear(&out->field);
    out->has_field = false;
}

static void put(struct expansion *out, const char *text, size_t size, bool is_split)
{
    for (size_t i = 0; i < size && out->reader->spent++ < BUDGET; i++) {
        if (is_split && out->may_split && strchr(" \t\n", text[i])) {
            end_field(out);
        } else {
            buffer_append(&out->field, &text[i], 1);
            out->has_field = true;
        }
    }
}

static const char *value_of(const struct script_reader *reader, const char *name)
{
    uint64_t position = 0;

    if (text_to_number(name, &position))
        return position < reader->arguments.count ? reader->arguments.items[position] : "";
    const char *value = map_get(&reader->variables, name);
    return value ? value : unknown;
}

/* Expands the $NAME, ${NAME}, ${NAME:-WORD}, $@ or substitution at TEXT, and gives its end. */
static const char *put_variable(struct expansion *out, const char *text, bool is_split)
{
    struct script_reader *reader = out->reader;
    bool has_braces = text_starts_with(text, "${");
    const char *name = text + 1 + has_braces;
    const char *name_end = name + (*text == '$' ? strspn(name, NAME_CHARACTERS) : 0);
    const char *end = has_braces || name == name_end ? script_skip(text) : name_end;
    const char *value =
        value_of(reader, arena_copy(reader->arena, name, (size_t)(name_end - name)));

    if (text_starts_with(text, "$@")) {
        for (size_t i = 1; i < reader->arguments.count && reader->spent++ < BUDGET; i++) {
            put(out, reader->arguments.items[i], strlen(reader->arguments.items[i]), is_split);
            end_field(out);
        }
        return text + 2;
    }
    if (has_braces && text_starts_with(name_end, ":-"))
        value = *value && value != unknown
                    ? value
                    : arena_copy(reader->arena, name_end + 2, strcspn(name_end + 2, "}"));
    else if (name == name_end || (has_braces && *name_end != '}'))
        value = unknown;
    put(out, value, strlen(value), is_split);
    return end;
}

static void expand(struct script_reader *reader, const char *word, bool may_split,
                   struct strings *fields)
{
    struct expansion out = {reader, fields, .may_split = may_split};
    bool is_quoted = false;

    for (const char *next = NULL; *word && reader->spent++ < BUDGET; word = next) {
        next = word + 1;
        if (*word == '"') {
            is_quoted = !is_quoted;
        } else if (*word == '\'' && !is_quoted) {
            next = script_skip(word);
            put(&out, word + 1, strcspn(word + 1, "'"), false);
        } else if (*word == '\\' && word[1]) {
            next = word + 2;
            put(&out, word + 1, word[1] != '\n', false);
        } else if (*word == '$' || *word == '`') {
            next = put_variable(&out, word, !is_quoted);
        } else {
            put(&out, word, 1, false);
        }
    }
    end_field(&out);
    buffer_free(&out.field);
}

/* Carries out WORD if it is NAME=VALUE. A value that is unknown leaves a known one as it is. */
static bool assign(struct script_reader *reader, const char *word)
{
    size_t length = strspn(word, NAME_CHARACTERS);
    struct strings fields = {0};

    if (length == 0 || word[length] != '=')
        return false;
    expand(reader, word + length + 1, false, &fields);

    const char *name = arena_copy(reader->arena, word, length);
    const char *value = strings_join(reader->arena, &fields, " ");
    const char *old = value_of(reader, name);
    if (!strchr(value, SCRIPT_UNKNOWN) || !*old || strchr(old, SCRIPT_UNKNOWN))
        map_put(reader->arena, &reader->variables, name, value);
    return true;
}

/* The commands from the first OPENER in RANGE up to the CLOSER that matches it. */
static struct script_range find_body(struct script_reader *reader, struct script_range range,
                                     const char *opener, const char *closer)
{
    size_t depth = 0;

    for (const struct script_command *at = range.start; at < range.end; at++, reader->spent++) {
        depth += text_equal(at->words.items[0], opener);
        if (depth > 0 && text_equal(at->words.items[0], closer) && --depth == 0)
            return (struct script_range){range.start, at};
    }
    return range;
}

static void follow(struct script_reader *reader, struct script_range range);

static void follow_loop(struct script_reader *reader, const struct strings *head,
                        struct script_range body)
{
    struct strings values = {0};

    for (size_t i = 3; i < head->count; i++)
        expand(reader, head->items[i], true, &values);
    LIST_EACH (value, &values) {
        map_put(reader->arena, &reader->variables, head->items[1], *value);
        follow(reader, body);
    }
}

static void follow_simple(struct script_reader *reader, const struct strings *written)
{
    const char *first = written->items[0];
    size_t i =
        text_equal(first, "local") || text_equal(first, "export") || text_equal(first, "readonly");
    struct strings words = {0};

    while (i < written->count && assign(reader, written->items[i]))
        i++;
    while (i < written->count)
        expand(reader, written->items[i++], true, &words);
    if (words.count == 0)
        return;

    const struct script_range *function = map_get(&reader->functions, words.items[0]);
    if (function) {
        struct strings outer = reader->arguments;
        reader->arguments = words;
        follow(reader, *function);
        reader->arguments = outer;
    } else if (text_equal(words.items[0], "shift") && reader->arguments.count > 1) {
        reader->arguments.items++;
        reader->arguments.count--;
    } else {
        list_push(reader->arena, &reader->found)->words = words;
    }
}

static void follow(struct script_reader *reader, struct script_range range)
{
    reader->depth++;
    while (range.start < range.end && reader->depth <= DEPTH_MAX && reader->spent++ < BUDGET) {
        const struct script_command *command = range.start++;

        if (command->starts_function) {
            struct script_range *body = arena_new(reader->arena, struct script_range);
            *body = find_body(reader, range, "{", "}");
            map_put(reader->arena, &reader->functions, command->words.items[0], body);
            range.start = body->end;
        } else if (text_equal(command->words.items[0], "for")) {
            struct script_range body = find_body(reader, range, "do", "done");
            follow_loop(reader, &command->words, body);
            range.start = body.end;
        } else {
            follow_simple(reader, &command->words);
        }
    }
    reader->depth--;
}

struct script_commands script_read(struct arena *arena, const char *text, const char *argument)
{
    struct script_commands written = script_split(arena, text);
    const char *arguments[] = {"script", argument};
    struct script_reader reader = {.arena = arena, .arguments = {arguments, 2, 2}};

    map_put(arena, &reader.variables, "DPKG_ROOT", "");
    if (written.count > 0)
        follow(&reader, (struct script_range){written.items, written.items + written.count});
    return reader.found;
}
