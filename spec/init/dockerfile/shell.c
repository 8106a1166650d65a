/* Finds the words and operators of a simple script. */
#include "spec/init/dockerfile/shell.h"

#include <string.h>

#include "base/text.h"
#include "spec/init/images.h"

#define COMPOUND_WORDS "for while until case function { ! eval trap"

/* The length of the word at TEXT, or 0 if something in it is never closed. */
static size_t word_length(const char *text, bool *has_substitution)
{
    const char *at = text;
    size_t depth = 0;
    char quote = '\0';

    for (; *at && (quote || depth > 0 || !strchr(" \t\n;&|<>()", *at)); at++) {
        if (quote != '\'' && (*at == '`' || (*at == '$' && at[1] == '(')))
            *has_substitution = true;
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (quote ? *at == quote : !!strchr("\"'`", *at))
            quote = (char)(quote ? '\0' : *at);
        else if (!quote && *at == '$' && (at[1] == '(' || at[1] == '{'))
            depth++, at++;
        else if (!quote && depth > 0)
            depth = depth + (*at == '(') - (*at == ')' || *at == '}');
    }
    return quote || depth > 0 ? 0 : (size_t)(at - text);
}

/* The length of the pipe or redirection at TEXT, or 0. */
static size_t operator_length(const char *text)
{
    const char *at = text + (strchr("012&", *text) && text[1] == '>');

    if (*text == '|')
        return text[1] == '|' ? 2 : 1;
    if (*at != '>' && *at != '<')
        return 0;
    at += at[0] == '>' && at[1] == '>' ? 2 : 1;
    if (at[0] == '&' && at[1] && strchr("012", at[1]))
        at += 2;
    return (size_t)(at - text);
}

static const char *without_continuations(struct arena *arena, const char *script)
{
    char *copy = arena_text(arena, script), *end = copy;

    for (; *script; script++) {
        if (script[0] == '\\' && script[1] == '\n')
            script++;
        else
            *end++ = *script;
    }
    *end = '\0';
    return copy;
}

bool shell_cut(struct arena *arena, const char *script, struct shell_commands *commands)
{
    struct shell_command *command = NULL;

    *commands = (struct shell_commands){0};
    for (const char *at = without_continuations(arena, script); *(at += strspn(at, " \t"));) {
        if (*at == '#') {
            at += strcspn(at, "\n");
            continue;
        }
        if (*at == ';' || *at == '\n' || text_starts_with(at, "&&")) {
            at += *at == '&' ? 2 : 1;
            command = NULL;
            continue;
        }
        command = command ? command : list_push(arena, commands);

        size_t length = operator_length(at);
        bool is_operator = length > 0;
        length = is_operator ? length : word_length(at, &command->has_substitution);
        const char *text = arena_copy(arena, at, length);
        bool begins = command->tokens.count == 0 ||
                      command->tokens.items[command->tokens.count - 1].text[0] == '|';
        if (length == 0 || text_starts_with(at, "<<") ||
            (begins && word_is_among(text, COMPOUND_WORDS)))
            return false;
        *list_push(arena, &command->tokens) = (struct shell_token){text, is_operator};
        if (command->tokens.count == 1 && word_is_among(text, "if then elif else fi"))
            command = NULL;
        at += length;
    }
    return true;
}

const char *shell_command_text(struct arena *arena, const struct shell_command *command)
{
    struct strings texts = {0};

    LIST_EACH (token, &command->tokens)
        *list_push(arena, &texts) = token->text;
    return strings_join(arena, &texts, " ");
}
