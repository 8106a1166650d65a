/* Reads a Dockerfile's lines as BuildKit does. */
#include "spec/init/dockerfile/parse.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/suggest.h"
#include "base/text.h"
#include "spec/findings/source.h"
#include "spec/init/dockerfile/words.h"
#include "spec/init/images.h"

static const char *const keywords[] = {
    "ADD",    "ARG",        "CMD",   "COPY",       "ENTRYPOINT", "ENV",
    "EXPOSE", "FROM",       "LABEL", "MAINTAINER", "ONBUILD",    "RUN",
    "SHELL",  "STOPSIGNAL", "USER",  "VOLUME",     "WORKDIR",    "HEALTHCHECK"};

struct reader {
    struct arena *arena;
    struct yaml_source source;
    uint32_t line; /* the next one, from 0; so also the number of the last one read */
    struct dockerfile *dockerfile;
};

static const char *next_line(struct reader *reader)
{
    if (reader->line >= reader->source.line_starts.count)
        return NULL;
    return source_copy(reader->arena, &reader->source,
                       source_line(&reader->source, reader->line++));
}

static const char *next_content(struct reader *reader)
{
    const char *line = next_line(reader);

    while (line && strchr("#", line[strspn(line, BLANKS)]))
        line = next_line(reader);
    return line;
}

static size_t trimmed_length(const char *text)
{
    size_t length = strlen(text);

    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return length;
}

/* They end at the first line that is not one. */
static bool read_directives(struct reader *reader, struct error *err)
{
    for (const char *line; (line = next_line(reader));) {
        struct strings parts = strings_split(reader->arena, line, "#=" BLANKS);

        if (line[strspn(line, BLANKS)] != '#' || !strchr(line, '=') || parts.count < 2)
            break;
        if (strcasecmp(parts.items[0], "escape") == 0) {
            if (!word_is_among(parts.items[1], "\\ `"))
                return error_set(err, ERROR_INVALID, "line %u: the escape character is \"%s\"",
                                 reader->line, text_printable(parts.items[1]).s) ||
                       error_help(err, "it must be \\ or `");
            reader->dockerfile->escape = parts.items[1][0];
        } else if (strcasecmp(parts.items[0], "syntax") == 0) {
            reader->dockerfile->syntax = parts.items[1];
        } else if (strcasecmp(parts.items[0], "check") != 0) {
            break;
        }
    }
    reader->line = 0;
    return true;
}

/* LINE with those that continue it. Comments and empty lines between them don't count. */
static const char *join_lines(struct reader *reader, const char *line)
{
    AUTO_BUFFER struct buffer joined = {0};
    char escape = reader->dockerfile->escape;

    for (line += strspn(line, BLANKS); line; line = next_content(reader)) {
        size_t length = trimmed_length(line);
        bool goes_on = line[length - 1] == escape && (length == 1 || line[length - 2] != escape);

        buffer_append(&joined, line, length - goes_on);
        if (!goes_on)
            break;
    }
    return arena_copy(reader->arena, buffer_text(&joined), trimmed_length(buffer_text(&joined)));
}

static bool find_keyword(struct arena *arena, const char *word, struct instruction *instruction,
                         struct error *err)
{
    char *capitals = arena_text(arena, word);
    struct suggestion suggestion = {.typed = capitals};
    bool is_ascii = true;

    for (char *at = capitals; *at; at++) {
        is_ascii &= isascii(*at) != 0;
        *at = isascii(*at) ? (char)toupper(*at) : *at;
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        instruction->keyword = keywords[i];
        if (text_equal(capitals, keywords[i]))
            return true;
        suggestion_consider(&suggestion, keywords[i]);
    }
    /* The rest of the word may be a credential, on a line that lost its ENV. */
    error_set(err, ERROR_INVALID, "line %u: \"%s\" is no instruction", instruction->line,
              text_printable(arena_copy(arena, word, strcspn(word, "=:"))).s);
    if (!is_ascii)
        return error_help(err, "look for a non-breaking or invisible space, and type it again");
    if (suggestion.best)
        return error_help(err, "did you mean %s?", suggestion.best);
    return error_help(err, "if it belongs to the line before, end that one with a backslash");
}

static bool read_heredoc(struct reader *reader, const char *word, struct instruction *instruction,
                         struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    bool strips_tabs = word[0] == '-';
    struct strings pieces = strings_split(reader->arena, word + strips_tabs, "\"'");
    const char *name = strings_join(reader->arena, &pieces, "");

    for (const char *line; (line = next_line(reader));) {
        line += strips_tabs ? strspn(line, "\t") : 0;
        if (text_equal(line, name)) {
            *list_push(reader->arena, &instruction->heredocs) = (struct heredoc){
                name, arena_text(reader->arena, buffer_text(&text)), strpbrk(word, "\"'") != NULL};
            return true;
        }
        buffer_printf(&text, "%s\n", line);
    }
    error_set(err, ERROR_INVALID, "line %u: the heredoc %s never ends", instruction->line,
              text_printable(name).s);
    return error_help(err, "end it with a line that holds its name, and no space");
}

static bool read_heredocs(struct reader *reader, struct instruction *instruction, struct error *err)
{
    struct strings words = words_split(reader->arena, instruction->text, '\\'), items;

    if (!word_is_among(instruction->keyword, "RUN COPY ADD") ||
        dockerfile_json_form(reader->arena, instruction->text, &items))
        return true;
    LIST_EACH (word, &words) {
        const char *mark = *word + strspn(*word, "0123456789");
        if (!text_starts_with(mark, "<<") || strchr(mark + 2, '<'))
            continue;
        const char *name = mark[2] || word + 1 == words.items + words.count ? mark + 2 : word[1];
        if (*name && !isdigit((uint8_t)*name) && !read_heredoc(reader, name, instruction, err))
            return false;
    }
    return true;
}

static bool read_instruction(struct reader *reader, const char *line, struct error *err)
{
    struct arena *arena = reader->arena;
    struct instruction instruction = {.line = reader->line};
    const char *text = join_lines(reader, line);
    size_t length = strcspn(text, BLANKS);

    if (!find_keyword(arena, arena_copy(arena, text, length), &instruction, err))
        return false;
    for (text += length; text_starts_with(text += strspn(text, BLANKS), "--"); text += length) {
        length = words_length(text, reader->dockerfile->escape);
        if (length > 2)
            *list_push(arena, &instruction.flags) = arena_copy(arena, text + 2, length - 2);
    }
    instruction.text = text;
    if (!*text)
        return error_set(err, ERROR_INVALID, "line %u: nothing follows %s", instruction.line,
                         instruction.keyword) ||
               error_help(err, "complete the line, or remove it");
    if (!read_heredocs(reader, &instruction, err))
        return false;
    *list_push(arena, &reader->dockerfile->instructions) = instruction;

    bool is_unicode = text_valid_length(text, strlen(text)) == strlen(text);
    LIST_EACH (heredoc, &instruction.heredocs)
        is_unicode &=
            text_valid_length(heredoc->text, strlen(heredoc->text)) == strlen(heredoc->text);
    return is_unicode || word_is_among(instruction.keyword, "LABEL MAINTAINER") ||
           error_set(err, ERROR_INVALID, "line %u: this is not UTF-8", instruction.line) ||
           error_help(err, "save the file as UTF-8");
}

bool dockerfile_parse(struct arena *arena, struct bytes file, struct dockerfile *dockerfile,
                      struct error *err)
{
    struct reader reader = {.arena = arena, .dockerfile = dockerfile};

    *dockerfile = (struct dockerfile){.escape = '\\'};
    if (file.size > DOCKERFILE_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "it is larger than %s",
                         units_size(DOCKERFILE_SIZE_MAX).s) ||
               error_help(err, "move long scripts and heredocs to files of their own");
    if (!source_decode(arena, file, &reader.source, err) || !read_directives(&reader, err))
        return false;
    for (const char *line; (line = next_content(&reader));) {
        if (dockerfile->instructions.count == DOCKERFILE_INSTRUCTIONS_MAX)
            return error_set(err, ERROR_INVALID, "line %u: there are more than %d instructions",
                             reader.line, DOCKERFILE_INSTRUCTIONS_MAX);
        if (!read_instruction(&reader, line, err))
            return false;
    }
    return true;
}

bool dockerfile_is_one(struct bytes file)
{
    AUTO_ARENA struct arena arena = {0};
    struct reader reader = {.arena = &arena};
    struct error ignored;
    const char *line =
        source_decode(&arena, file, &reader.source, &ignored) ? next_content(&reader) : NULL;

    line = line ? line + strspn(line, BLANKS) : "";
    return strncasecmp(line, "FROM ", 5) == 0 || strncasecmp(line, "ARG ", 4) == 0;
}

bool dockerfile_json_form(struct arena *arena, const char *text, struct strings *items)
{
    const cJSON *list = NULL;
    struct error ignored;

    *items = (struct strings){0};
    if (*text != '[' || !json_parse(arena, bytes_of_text(text), &list, &ignored))
        return false;
    JSON_EACH (item, list) {
        if (!cJSON_IsString(item))
            return false;
        *list_push(arena, items) = item->valuestring;
    }
    return true;
}
