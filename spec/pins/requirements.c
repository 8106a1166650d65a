/* A requirements file with hashes. */
#include "spec/pins/requirements.h"

#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/pins/address.h"

static bool is_ignored(const struct strings *words, size_t *at)
{
    static const char *const flags[] = {"--pre", "--prefer-binary", "--require-hashes"};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_equal(words->items[*at], flags[i]))
            return true;
    /* Constraints choose versions, and here all are chosen. */
    return requirement_take_option(words, at, "--trusted-host") ||
           requirement_take_option(words, at, "--constraint") ||
           requirement_take_option(words, at, "-c");
}

static void add_names(struct arena *arena, struct strings *names, const char *listed)
{
    struct strings parts = strings_split(arena, listed, ",");

    LIST_EACH (part, &parts)
        *list_push(arena, names) = requirement_normal_name(arena, *part);
}

static bool parse_options(struct arena *arena, const struct strings *words,
                          struct requirements *requirements, struct error *err)
{
    struct wheel_sources *sources = &requirements->sources;

    for (size_t at = 0; at < words->count; at++) {
        const char *word = words->items[at], *value = NULL;
        if ((value = requirement_take_option(words, &at, "--index-url")) ||
            (value = requirement_take_option(words, &at, "-i")))
            sources->index = value;
        else if ((value = requirement_take_option(words, &at, "--extra-index-url")))
            *list_push(arena, &sources->extra_indexes) = value;
        else if ((value = requirement_take_option(words, &at, "--find-links")) ||
                 (value = requirement_take_option(words, &at, "-f")))
            *list_push(arena, &sources->find_links) = value;
        else if ((value = requirement_take_option(words, &at, "--no-binary")))
            add_names(arena, &requirements->no_binary, value);
        else if ((value = requirement_take_option(words, &at, "--only-binary")))
            add_names(arena, &requirements->only_binary, value);
        else if (text_equal(word, "--no-index"))
            sources->has_no_index = true;
        else if (!is_ignored(words, &at))
            return error_set(err, ERROR_INVALID, "hutch does not take the option %s",
                             text_printable(arena_copy(arena, word, strcspn(word, "="))).s) ||
                   error_help(err, REQUIREMENTS_HOW_TO_PIN);
        if (value && !url_check_no_password(value, err))
            return false;
    }
    return true;
}

/* Text that was pasted from a page brings these, and they look fine. */
static const char *name_lookalike(uint32_t character)
{
    static const struct {
        uint32_t first, last;
        const char *name;
    } lookalikes[] = {
        {0x00A0, 0x00A0, "a no-break space"},   {0x202F, 0x202F, "a no-break space"},
        {0x200B, 0x200D, "an invisible space"}, {0xFEFF, 0xFEFF, "a byte order mark"},
        {0x2010, 0x2015, "a typographic dash"}, {0x2018, 0x201F, "a curly quote"},
    };

    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (character >= lookalikes[i].first && character <= lookalikes[i].last)
            return lookalikes[i].name;
    return NULL;
}

/* A requirement is ASCII. A path, and an option, may be in any script. */
static bool check_characters(const char *line, bool may_name_path, struct error *err)
{
    for (const char *end = line + strlen(line); line < end;) {
        uint32_t character = 0;
        size_t length = text_decode(line, (size_t)(end - line), &character);

        character = length ? character : (unsigned char)*line;
        line += LARGER(length, 1);

        const char *name = name_lookalike(character);
        if (name || (character >= 0x80 && !may_name_path)) {
            error_set(err, ERROR_INVALID, "it holds %s (U+%04X)",
                      name ? name : "a character that is not ASCII", character);
            return error_help(err, "type the line again, with plain spaces, dashes and quotes");
        }
    }
    return true;
}

/* What follows the option SHORT or LONG with which LINE begins, spaces included; or NULL. */
static const char *rest_after(const char *line, const char *short_name, const char *long_name)
{
    const char *name = text_starts_with(line, long_name) ? long_name : short_name;

    return text_starts_with(line, name) ? line + strlen(name) + strspn(line + strlen(name), "= ")
                                        : NULL;
}

static bool parse_line(struct arena *arena, const char *written, struct requirements *requirements,
                       struct error *err)
{
    struct strings words = strings_split(arena, written, " \t\v\f");
    const char *line = strings_join(arena, &words, " ");
    const char *editable = rest_after(line, "-e", "--editable");
    const char *included = rest_after(line, "-r", "--requirement");

    if (words.count == 0)
        return true;
    if (!check_characters(line, line[0] == '-' || line[0] == '.', err))
        return false;
    if (included) {
        *list_push(arena, &requirements->includes) = included;
        return url_check_no_password(included, err);
    }
    if (line[0] == '-' && !editable)
        return parse_options(arena, &words, requirements, err);

    struct requirement *requirement = list_push(arena, &requirements->list);
    requirement->is_editable = editable != NULL;
    if (editable && !strpbrk(editable, ":@") && !strchr("./", editable[0]))
        editable = arena_printf(arena, "./%s", editable);
    return requirement_parse(arena, editable ? editable : line, requirement, err);
}

/* Appends LINE without its comment and its end. Returns whether a backslash continues it. */
static bool append_line(struct buffer *joined, const char *line)
{
    size_t length = 0;

    while (line[length] && line[length] != '\r' &&
           !(line[length] == '#' && (length == 0 || strchr(" \t", line[length - 1]))))
        length++;

    bool is_continued = length > 0 && line[length - 1] == '\\';
    buffer_append(joined, line, length - is_continued);
    return is_continued;
}

static bool announces_overrides(const char *line)
{
    return text_starts_with(line, REQUIREMENTS_OVERRIDES) ||
           (line[0] == '#' &&
            (strstr(line, "generated by uv") || strstr(line, "generated by PDM")));
}

bool requirements_add(struct arena *arena, struct bytes text, struct requirements *requirements,
                      struct error *err)
{
    AUTO_BUFFER struct buffer joined = {0};
    struct text_file file;
    size_t number = 0, first = 1;

    if (!text_file_decode(arena, text, &file, err))
        return false;

    char *rest = arena_copy(arena, file.text.data, file.text.size);
    for (const char *ends = strchr(rest, '\n') ? "\n" : "\r", *line;
         (line = strsep(&rest, ends));) {
        number++;
        requirements->may_override |= announces_overrides(line);
        if (append_line(&joined, line) && rest)
            continue;
        if (!parse_line(arena, buffer_text(&joined), requirements, err))
            return error_wrap(err, "line %zu", first);
        buffer_clear(&joined);
        first = number + 1;
    }
    return true;
}

const char *requirements_revision(struct arena *arena, const struct requirements *requirements)
{
    struct strings lines = {0};

    LIST_EACH (each, &requirements->list)
        *list_push(arena, &lines) = arena_printf(
            arena, "%s%s %s %s ;%s", each->name, each->extras, each->version ? each->version : "@",
            each->commit ? each->commit : strings_join(arena, &each->hashes, ","), each->marker);
    LIST_EACH (name, &requirements->no_binary)
        *list_push(arena, &lines) = arena_printf(arena, "--no-binary %s", *name);
    strings_sort_unique(&lines);

    struct digest digest = digest_of(bytes_of_text(strings_join(arena, &lines, "\n")));
    return arena_text(arena, digest_text(&digest).s);
}
