/* A requirements file with hashes. */
#include "spec/pins/requirements.h"

#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/pins/address.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define HASH_PREFIX "sha256:"
#define HOW_TO_PIN \
    "write the file with `pip-compile --generate-hashes` or `uv pip compile " \
    "--generate-hashes`"

const char *requirement_normal_name(struct arena *arena, const char *name)
{
    struct strings parts = strings_split(arena, name, "-_.");
    char *normal = strings_join(arena, &parts, "-");

    for (char *at = normal; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return normal;
}

/* Takes "--name=value" or "--name value" from WORDS at *AT; gives NULL if it is something else. */
static const char *take_option(const struct strings *words, size_t *at, const char *name)
{
    const char *word = words->items[*at];

    if (!text_starts_with(word, name))
        return NULL;
    if (text_starts_with(word + strlen(name), "="))
        return word + strlen(name) + 1;
    return text_equal(word, name) && *at + 1 < words->count ? words->items[++*at] : NULL;
}

static bool is_ignored(const struct strings *words, size_t *at)
{
    static const char *const flags[] = {"--pre", "--prefer-binary", "--require-hashes"};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_equal(words->items[*at], flags[i]))
            return true;
    return take_option(words, at, "--only-binary") || take_option(words, at, "--trusted-host");
}

static bool parse_options(struct arena *arena, const struct strings *words,
                          struct wheel_sources *sources, struct error *err)
{
    for (size_t at = 0; at < words->count; at++) {
        const char *word = words->items[at], *value = NULL;
        if ((value = take_option(words, &at, "--index-url")) ||
            (value = take_option(words, &at, "-i")))
            sources->index = value;
        else if ((value = take_option(words, &at, "--extra-index-url")))
            *list_push(arena, &sources->extra_indexes) = value;
        else if ((value = take_option(words, &at, "--find-links")) ||
                 (value = take_option(words, &at, "-f")))
            *list_push(arena, &sources->find_links) = value;
        else if (text_equal(word, "--no-index"))
            sources->has_no_index = true;
        else if (!is_ignored(words, &at))
            return error_set(err, ERROR_INVALID, "hutch installs only pinned wheels, so not %s",
                             text_printable(arena_copy(arena, word, strcspn(word, "="))).s) ||
                   error_help(err, HOW_TO_PIN);
        if (value && !url_check_no_password(value, err))
            return false;
    }
    return true;
}

static bool parse_hashes(struct arena *arena, const char *text, struct requirement *requirement,
                         struct error *err)
{
    struct strings words = strings_split(arena, text, " ");
    struct digest digest;

    for (size_t at = 0; at < words.count; at++) {
        const char *hash = take_option(&words, &at, "--hash");
        if (!hash || (text_starts_with(hash, HASH_PREFIX) && !digest_parse(hash, &digest)))
            return error_set(err, ERROR_INVALID, "\"%s\" is not --hash=sha256: and 64 digits",
                             text_printable(words.items[at]).s);
        if (text_starts_with(hash, HASH_PREFIX))
            *list_push(arena, &requirement->hashes) = hash + strlen(HASH_PREFIX);
    }
    strings_sort_unique(&requirement->hashes);
    return requirement->hashes.count > 0 ||
           error_set(err, ERROR_INVALID, "%s has no --hash=sha256:", requirement->name) ||
           error_help(err, HOW_TO_PIN);
}

static const char *take_span(struct arena *arena, const char **text, size_t length)
{
    const char *span = arena_copy(arena, *text, length);

    *text += length;
    *text += strspn(*text, " ");
    return span;
}

/* NAME[EXTRAS] (== VERSION | @ URL) [; MARKER] --hash=... */
static bool parse_requirement(struct arena *arena, const char *line,
                              struct requirement *requirement, struct error *err)
{
    const char *options = strstr(line, " --");
    const char *rest = options ? arena_copy(arena, line, (size_t)(options - line)) : line;
    const char *name = take_span(arena, &rest, strspn(rest, NAME_CHARACTERS));
    size_t extras = *rest == '[' ? 1 + strspn(rest + 1, NAME_CHARACTERS ", ") : 0;

    requirement->name = requirement_normal_name(arena, name);
    requirement->extras = take_span(arena, &rest, extras && rest[extras] == ']' ? extras + 1 : 0);
    if (*rest == '@') {
        take_span(arena, &rest, 1);
        requirement->url = take_span(arena, &rest, strcspn(rest, " "));
    } else if (text_starts_with(rest, "==")) {
        take_span(arena, &rest, strspn(rest, "="));
        requirement->version = take_span(arena, &rest, strspn(rest, NAME_CHARACTERS "+!"));
    }

    const char *pin = requirement->url ? requirement->url : requirement->version;
    if (!requirement->name[0] || !pin || !pin[0] || (*rest && *rest != ';'))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is not pinned to one version with ==", text_printable(name).s) ||
               error_help(err, HOW_TO_PIN);

    struct strings marker = strings_split(arena, rest + (*rest == ';'), " ");
    requirement->marker = strings_join(arena, &marker, " ");
    return (!requirement->url || url_check_no_password(requirement->url, err)) &&
           parse_hashes(arena, options ? options : "", requirement, err);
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

/* A requirement is ASCII. An option may name a folder in any script. */
static bool check_characters(const char *line, bool is_option, struct error *err)
{
    for (const char *end = line + strlen(line); line < end;) {
        uint32_t character = 0;
        size_t length = text_decode(line, (size_t)(end - line), &character);

        character = length ? character : (unsigned char)*line;
        line += LARGER(length, 1);

        const char *name = name_lookalike(character);
        if (name || (character >= 0x80 && !is_option)) {
            error_set(err, ERROR_INVALID, "it holds %s (U+%04X)",
                      name ? name : "a character that is not ASCII", character);
            return error_help(err, "type the line again, with plain spaces, dashes and quotes");
        }
    }
    return true;
}

static bool parse_line(struct arena *arena, const char *line, struct requirements *requirements,
                       struct error *err)
{
    struct strings words = strings_split(arena, line, " \t\v\f");

    if (words.count == 0)
        return true;

    bool is_option = words.items[0][0] == '-';
    if (!check_characters(line, is_option, err))
        return false;
    return is_option ? parse_options(arena, &words, &requirements->sources, err)
                     : parse_requirement(arena, strings_join(arena, &words, " "),
                                         list_push(arena, &requirements->list), err);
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

bool requirements_parse(struct arena *arena, struct bytes text,
                        struct requirements *requirements_out, struct error *err)
{
    AUTO_BUFFER struct buffer joined = {0};
    struct text_file file;
    size_t number = 0, first = 1;

    *requirements_out = (struct requirements){0};
    if (!text_file_decode(arena, text, &file, err))
        return false;

    char *rest = arena_copy(arena, file.text.data, file.text.size);
    for (const char *ends = strchr(rest, '\n') ? "\n" : "\r", *line;
         (line = strsep(&rest, ends));) {
        number++;
        if (append_line(&joined, line) && rest)
            continue;
        if (!parse_line(arena, buffer_text(&joined), requirements_out, err))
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
            strings_join(arena, &each->hashes, ","), each->marker);
    strings_sort_unique(&lines);

    struct digest digest = digest_of(bytes_of_text(strings_join(arena, &lines, "\n")));
    return arena_text(arena, digest_text(&digest).s);
}
