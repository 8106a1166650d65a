/* Removes quotes and fills in variables. Nothing here reads the environment or runs a program. */
#include "spec/init/dockerfile/words.h"

#include <fnmatch.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "spec/fields/values.h"

#define NAME_LETTERS UPPER_CASE LOWER_CASE DIGITS "_"
#define NESTING_MAX 16

/* A pattern is tried on each piece of a value, so both are kept short. */
#define MATCHED_LENGTH_MAX 256

struct variable *variables_find(const struct variables *variables, const char *name)
{
    LIST_EACH (variable, variables)
        if (text_equal(variable->name, name))
            return variable;
    return NULL;
}

size_t words_length(const char *text, char escape)
{
    const char *at = text;
    size_t braces = 0;

    for (char quote = '\0'; *at && (quote || braces > 0 || !strchr(BLANKS, *at)); at++) {
        if (*at == escape && quote != '\'' && at[1])
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
        else if (!quote && *at == '$' && at[1] == '{')
            braces++;
        else if (!quote && *at == '}' && braces > 0)
            braces--;
    }
    return (size_t)(at - text);
}

struct strings words_split(struct arena *arena, const char *text, char escape)
{
    struct strings words = {0};

    for (size_t length = 0; *(text += strspn(text, BLANKS)); text += length) {
        length = words_length(text, escape);
        *list_push(arena, &words) = arena_copy(arena, text, length);
    }
    return words;
}

static bool matches(const char *pattern, const char *text, size_t start, size_t end)
{
    char piece[MATCHED_LENGTH_MAX + 1] = "";

    memcpy(piece, text + start, end - start);
    return fnmatch(pattern, piece, 0) == 0;
}

/* For # and %, and for ## and %%, which take the longest match. */
static const char *trim(struct arena *arena, const char *value, const char *pattern, char side,
                        bool is_greedy)
{
    size_t size = strlen(value);

    for (size_t i = 0; i <= size; i++) {
        size_t cut = is_greedy ? size - i : i;
        if (side == '#' && matches(pattern, value, 0, cut))
            return value + cut;
        if (side == '%' && matches(pattern, value, size - cut, size))
            return arena_copy(arena, value, size - cut);
    }
    return value;
}

static const char *replace(struct arena *arena, const char *value, const char *pattern,
                           const char *with, bool is_global)
{
    AUTO_BUFFER struct buffer out = {0};
    size_t size = strlen(value), start = 0;

    for (bool goes_on = true; goes_on && start < size;) {
        size_t end = size;
        while (end > start && !matches(pattern, value, start, end))
            end--;
        if (end > start)
            buffer_append_text(&out, with);
        else
            buffer_append(&out, value + start, 1);
        goes_on = is_global || end == start;
        start = LARGER(end, start + 1);
    }
    return arena_printf(arena, "%s%s", buffer_text(&out), value + start);
}

static struct strings expand(struct word_expansion *expansion, const char **text, const char *stops,
                             enum expansion_mode mode, unsigned depth);

static const char *operand(struct word_expansion *expansion, const char **at, const char *stops,
                           unsigned depth)
{
    return expand(expansion, at, stops, EXPAND_WORD, depth + 1).items[0];
}

static const char *apply_pattern(struct word_expansion *expansion, const char **at,
                                 const char *value, unsigned depth)
{
    char sign = *(*at)++;
    bool is_doubled = **at == sign;

    *at += is_doubled;
    const char *pattern = operand(expansion, at, sign == '/' ? "/}" : "}", depth);
    *at += **at == '/';
    const char *with = sign == '/' ? operand(expansion, at, "}", depth) : "";
    size_t size = strlen(value), cost = size * (sign == '/' ? size : 1) * (strlen(pattern) + 1);

    if (LARGER(size, LARGER(strlen(pattern), strlen(with))) > MATCHED_LENGTH_MAX) {
        expansion->problem = "a pattern is applied to a very long value";
        return "";
    }
    expansion->room -= SMALLER(expansion->room, cost);
    if (expansion->room == 0)
        return "";
    return sign == '/' ? replace(expansion->arena, value, pattern, with, is_doubled)
                       : trim(expansion->arena, value, pattern, sign, is_doubled);
}

/* *AT is behind the name in ${NAME:-WORD} and the like. VALUE is NULL if it is not set. */
static const char *apply_modifier(struct word_expansion *expansion, const char **at,
                                  const char *value, unsigned depth)
{
    bool has_colon = **at == ':';

    if (**at && strchr("#%/", **at))
        return apply_pattern(expansion, at, value ? value : "", depth);
    *at += has_colon;

    char sign = **at;
    *at += sign && sign != '}';
    const char *word = operand(expansion, at, "}", depth);
    bool is_set = value && (*value || !has_colon);
    if (sign == '+')
        return is_set ? word : "";
    if (sign == '?' && !is_set)
        expansion->problem = "it needs a value for a variable; give one with --build-arg";
    else if (sign != '-' && sign != '?')
        expansion->problem = "it has a form of ${...} that init does not know";
    return is_set ? value : word;
}

/* *AT is behind a dollar sign. */
static const char *take_variable(struct word_expansion *expansion, const char **at, unsigned depth)
{
    bool has_braces = **at == '{';
    size_t length = strspn(*at += has_braces, NAME_LETTERS);
    const char *name = arena_copy(expansion->arena, *at, length);
    const struct variable *variable = variables_find(expansion->variables, name);
    const char *value = variable ? variable->value : NULL;

    if (length == 0 && !has_braces)
        return "$";
    *at += length;
    if (variable && variable->is_withheld)
        expansion->withheld = name;
    if (!variable && !(has_braces && **at && strchr(":-+", **at)))
        expansion->undeclared = name;
    if (has_braces && depth == NESTING_MAX) {
        expansion->problem = "${...} is nested too deeply";
        *at += strlen(*at);
        return "";
    }
    if (has_braces && **at != '}')
        value = apply_modifier(expansion, at, value, depth);
    if (has_braces && **at != '}' && !expansion->problem)
        expansion->problem = "a ${ is never closed";
    *at += has_braces && **at == '}';
    expansion->room -= SMALLER(expansion->room, value ? strlen(value) : 0);
    return value && expansion->room > 0 ? value : "";
}

/* Whether the character after an escape loses it. */
static bool is_escaped(char letter, char escape, char quote, enum expansion_mode mode)
{
    if (mode == EXPAND_HEREDOC)
        return letter == '$' || letter == escape;
    return letter && quote != '\'' && (!quote || letter == escape || strchr("\"$", letter));
}

static struct strings expand(struct word_expansion *expansion, const char **text, const char *stops,
                             enum expansion_mode mode, unsigned depth)
{
    AUTO_BUFFER struct buffer word = {0};
    struct strings words = {0};
    const char *at = *text;
    bool has_word = mode != EXPAND_FIELDS;
    char quote = '\0';

    while (*at && (quote || !strchr(stops, *at))) {
        char letter = *at++;

        if (letter == expansion->escape && is_escaped(*at, letter, quote, mode)) {
            buffer_append(&word, at++, 1);
        } else if (mode != EXPAND_HEREDOC && (quote ? letter == quote : !!strchr("\"'", letter))) {
            quote = (char)(quote ? '\0' : letter);
            has_word = true;
        } else if (letter != '$' || quote == '\'') {
            buffer_append(&word, &letter, 1);
        } else {
            for (const char *value = take_variable(expansion, &at, depth); *value; value++) {
                if (mode != EXPAND_FIELDS || quote || !strchr(BLANKS, *value)) {
                    buffer_append(&word, value, 1);
                } else if (has_word || word.size > 0) {
                    *list_push(expansion->arena, &words) =
                        arena_text(expansion->arena, buffer_text(&word));
                    buffer_clear(&word);
                    has_word = false;
                }
            }
        }
    }
    if (quote)
        expansion->problem = "a quote is never closed";
    if (has_word || word.size > 0)
        *list_push(expansion->arena, &words) = arena_text(expansion->arena, buffer_text(&word));
    *text = at;
    return words;
}

struct strings words_expand(struct word_expansion *expansion, const char *text,
                            enum expansion_mode mode)
{
    return expand(expansion, &text, "", mode, 0);
}
