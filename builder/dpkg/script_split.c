/* Splitting a shell script into commands and words. */
#include <string.h>

#include "base/text.h"
#include "builder/dpkg/script.h"

/* Far deeper than people nest quotes and substitutions. */
#define NESTING_MAX 32

struct splitter {
    struct arena *arena;
    struct script_commands commands;
    struct script_command current;
    const char *here_end; /* the line that ends a here-document which the next line starts */
};

static const char *skip_piece(const char *text, bool is_quoted, unsigned depth);

static const char *skip_until(const char *text, char closer, unsigned depth)
{
    while (*text && *text != closer) {
        if (*text == '(' && closer == ')' && depth < NESTING_MAX)
            text = skip_until(text + 1, ')', depth + 1);
        else
            text = skip_piece(text, closer == '"', depth + 1);
    }
    return *text ? text + 1 : text;
}

static const char *skip_piece(const char *text, bool is_quoted, unsigned depth)
{
    if (depth >= NESTING_MAX)
        return text + 1;
    if (*text == '\\' && text[1])
        return text + 2;
    if (*text == '\'' && !is_quoted) {
        const char *end = strchrnul(text + 1, '\'');
        return *end ? end + 1 : end;
    }
    if (*text == '"' || *text == '`')
        return skip_until(text + 1, *text, depth);
    if (*text == '$' && (text[1] == '(' || text[1] == '{'))
        return skip_until(text + 2, text[1] == '(' ? ')' : '}', depth);
    return text + 1;
}

const char *script_skip(const char *text)
{
    return skip_piece(text, false, 0);
}

static const char *skip_word(const char *text)
{
    while (*text && !strchr(" \t\n;&|()<>", *text))
        text = script_skip(text);
    return text;
}

static void end_command(struct splitter *splitter)
{
    if (splitter->current.words.count > 0)
        *list_push(splitter->arena, &splitter->commands) = splitter->current;
    splitter->current = (struct script_command){0};
}

static const char *take_word(struct splitter *splitter, const char *text)
{
    static const char *const keywords[] = {"if", "then", "elif", "else", "while", "until",
                                           "do", "done", "{",    "}",    "!"};
    const char *end = skip_word(text);
    const char *word = arena_copy(splitter->arena, text, (size_t)(end - text));

    /* The number of a descriptor belongs to its redirection. */
    if ((*end == '<' || *end == '>') && word[strspn(word, "0123456789")] == '\0')
        return end;
    *list_push(splitter->arena, &splitter->current.words) = word;
    for (size_t i = 0; i < COUNT_OF(keywords) && splitter->current.words.count == 1; i++)
        if (text_equal(word, keywords[i]))
            end_command(splitter);
    return end;
}

static const char *skip_redirection(struct splitter *splitter, const char *text)
{
    const char *word = text + strspn(text, "<>&|-");

    word += strspn(word, " \t");
    const char *end = skip_word(word);
    if (text_starts_with(text, "<<") && text[2] != '<') {
        word += strspn(word, "'\"\\");
        splitter->here_end = arena_copy(splitter->arena, word, strcspn(word, "'\" \t\n;&|()<>"));
    }
    return end;
}

static const char *skip_here_document(struct splitter *splitter, const char *text)
{
    while (splitter->here_end && *text) {
        const char *line = text + strspn(text, "\t"), *end = strchrnul(line, '\n');

        if (text_starts_with(line, splitter->here_end) && line + strlen(splitter->here_end) == end)
            splitter->here_end = NULL;
        text = *end ? end + 1 : end;
    }
    return text;
}

static const char *take_token(struct splitter *splitter, const char *text)
{
    if (*text == ' ' || *text == '\t')
        return text + 1;
    if (text_starts_with(text, "\\\n"))
        return text + 2;
    if (*text == '#')
        return strchrnul(text, '\n');
    if (*text == '<' || *text == '>')
        return skip_redirection(splitter, text);
    if (!strchr("\n;&|()", *text))
        return take_word(splitter, text);

    splitter->current.starts_function = *text == '(' && text[1 + strspn(text + 1, " ")] == ')';
    end_command(splitter);
    return *text == '\n' ? skip_here_document(splitter, text + 1) : text + 1;
}

struct script_commands script_split(struct arena *arena, const char *text)
{
    struct splitter splitter = {.arena = arena};

    while (*text)
        text = take_token(&splitter, text);
    end_command(&splitter);
    return splitter.commands;
}
