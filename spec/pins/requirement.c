/* One requirement: a version, an address or a path, with its marker and its hashes. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "spec/pins/address.h"
#include "spec/pins/requirements.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define HASH_PREFIX "sha256:"
#define GIT_PREFIX "git+"
#define PROJECT_ROOT "file://${PROJECT_ROOT}/"

const char *requirement_normal_name(struct arena *arena, const char *name)
{
    struct strings parts = strings_split(arena, name, "-_.");
    char *normal = strings_join(arena, &parts, "-");

    for (char *at = normal; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return normal;
}

const char *requirement_take_option(const struct strings *words, size_t *at, const char *name)
{
    const char *word = words->items[*at];

    if (!text_starts_with(word, name))
        return NULL;
    if (text_starts_with(word + strlen(name), "="))
        return word + strlen(name) + 1;
    return text_equal(word, name) && *at + 1 < words->count ? words->items[++*at] : NULL;
}

const char *requirement_archive_ending(const char *file_name)
{
    static const char *const endings[] = {".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(file_name, endings[i]))
            return endings[i];
    return NULL;
}

static bool parse_hashes(struct arena *arena, const char *text, struct requirement *requirement,
                         struct error *err)
{
    struct strings words = strings_split(arena, text, " ");
    struct digest digest;

    for (size_t at = 0; at < words.count; at++) {
        const char *hash = requirement_take_option(&words, &at, "--hash");
        if (!hash || (text_starts_with(hash, HASH_PREFIX) && !digest_parse(hash, &digest)))
            return error_set(err, ERROR_INVALID, "\"%s\" is not --hash=sha256: and 64 digits",
                             text_printable(words.items[at]).s);
        if (text_starts_with(hash, HASH_PREFIX))
            *list_push(arena, &requirement->hashes) = hash + strlen(HASH_PREFIX);
    }
    strings_sort_unique(&requirement->hashes);
    return requirement->hashes.count > 0 ||
           error_set(err, ERROR_INVALID, "%s has no --hash=sha256:", requirement->name) ||
           error_help(err, REQUIREMENTS_HOW_TO_PIN);
}

static const char *take_span(struct arena *arena, const char **text, size_t length)
{
    const char *span = arena_copy(arena, *text, length);

    *text += length;
    *text += strspn(*text, " ");
    return span;
}

static const char *unescaped(struct arena *arena, const char *text)
{
    char *plain = arena_text(arena, text), *out = plain;

    for (; *text; text++, out++) {
        *out = *text;
        if (*text != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            continue;
        *out = (char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
        text += 2;
    }
    *out = '\0';
    return plain;
}

/* The value of KEY in "#egg=a&subdirectory=b", or "". */
static const char *fragment_value(struct arena *arena, const char *place, const char *key)
{
    struct strings pairs = strings_split(arena, place + strcspn(place, "#"), "#&");

    LIST_EACH (pair, &pairs)
        if (text_starts_with(*pair, key))
            return unescaped(arena, *pair + strlen(key));
    return "";
}

/* git+ADDRESS@COMMIT */
static bool read_repository(struct arena *arena, const char *place, struct requirement *requirement,
                            struct error *err)
{
    char *url = arena_copy(arena, place, strcspn(place, "#")) + strlen(GIT_PREFIX);
    char *at = strrchr(url, '@');

    if (!at || !url_is_commit(at + 1))
        return error_set(err, ERROR_INVALID, "%s is not pinned to all the digits of a commit",
                         url_shown(url).s) ||
               error_help(err, REQUIREMENTS_HOW_TO_PIN);
    *at = '\0';
    requirement->kind = REQUIREMENT_GIT;
    requirement->url = url;
    requirement->commit = at + 1;
    requirement->subdirectory = fragment_value(arena, place, "subdirectory=");
    return url_check_no_password(url, err);
}

static bool read_path(struct arena *arena, const char *place, struct requirement *requirement,
                      struct error *err)
{
    const char *url = arena_copy(arena, place, strcspn(place, "#"));
    const char *prefix = text_starts_with(url, PROJECT_ROOT) ? PROJECT_ROOT : "file:";
    const char *path = text_starts_with(url, prefix) ? unescaped(arena, url + strlen(prefix)) : url;

    if (path[0] == '/') {
        error_set(err, ERROR_INVALID, "%s is a path of one machine, which no rebuild would have",
                  text_printable(url).s);
        return error_help(err, "write it from the spec's folder, as in `-e .` or `./libs/a`");
    }
    requirement->path = path[0] ? path : ".";
    if (!requirement_archive_ending(path)) {
        requirement->kind = REQUIREMENT_FOLDER;
        requirement->name = requirement->path;
    }
    return true;
}

/* What `pip freeze` would call the project at PLACE: the name in #egg=, or in the archive's. */
static const char *name_in_place(struct arena *arena, const char *place)
{
    const char *name = fragment_value(arena, place, "egg=");
    const char *path = arena_copy(arena, place, strcspn(place, "#?"));
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    for (const char *dash = file; !name[0] && (dash = strchr(dash, '-')); dash++)
        if (isdigit((unsigned char)dash[1]))
            name = arena_copy(arena, file, (size_t)(dash - file));
    return requirement_normal_name(arena, arena_copy(arena, name, strspn(name, NAME_CHARACTERS)));
}

static bool read_place(struct arena *arena, const char *place, struct requirement *requirement,
                       struct error *err)
{
    const char *file = arena_copy(arena, place, strcspn(place, "#"));

    if (!requirement->name[0])
        requirement->name = name_in_place(arena, place);
    if (text_starts_with(place, GIT_PREFIX))
        return read_repository(arena, place, requirement, err);
    if (!strstr(place, "://") || text_starts_with(place, PROJECT_ROOT) ||
        (text_starts_with(place, "file:") && !requirement_archive_ending(file)))
        return read_path(arena, place, requirement, err);
    if (fragment_value(arena, place, "subdirectory=")[0])
        return error_set(err, ERROR_INVALID, "it is a folder within an archive") ||
               error_help(err, "depend on its wheel, or on its git commit");
    requirement->url = place;
    return url_check_no_password(place, err);
}

/* "./a", "a/b" and "file:a" name no project, and "a @ ./b" does. */
static bool begins_with_place(const char *line)
{
    return line[0] == '.' || (line[strspn(line, NAME_CHARACTERS "+")] &&
                              strchr("/:", line[strspn(line, NAME_CHARACTERS "+")]));
}

/* A path may hold spaces, and ends with its extras or before its marker. */
static const char *take_place(struct arena *arena, const char **rest,
                              struct requirement *requirement)
{
    const char *marker = strstr(*rest, " ;");
    char *place = arena_copy(arena, *rest, marker ? (size_t)(marker - *rest) : strlen(*rest));
    char *extras = strrchr(place, '[');

    *rest += strlen(place) + (marker != NULL);
    if (extras && text_equal(extras + 1 + strspn(extras + 1, NAME_CHARACTERS ", "), "]")) {
        requirement->extras = arena_text(arena, extras);
        *extras = '\0';
    }
    return place;
}

/* (NAME[EXTRAS] (== VERSION | @ PLACE) | PLACE[EXTRAS]) [; MARKER] --hash=... */
bool requirement_parse(struct arena *arena, const char *line, struct requirement *requirement,
                       struct error *err)
{
    const char *options = strstr(line, " --");
    const char *rest = options ? arena_copy(arena, line, (size_t)(options - line)) : line;
    bool is_nameless = begins_with_place(rest);
    const char *name = is_nameless ? "" : take_span(arena, &rest, strspn(rest, NAME_CHARACTERS));
    size_t extras = *rest == '[' ? 1 + strspn(rest + 1, NAME_CHARACTERS ", ") : 0;
    const char *pin = "";

    requirement->name = requirement_normal_name(arena, name);
    requirement->extras = take_span(arena, &rest, extras && rest[extras] == ']' ? extras + 1 : 0);
    if (is_nameless) {
        pin = take_place(arena, &rest, requirement);
    } else if (*rest == '@') {
        take_span(arena, &rest, 1);
        pin = take_span(arena, &rest, strcspn(rest, " "));
    } else if (text_starts_with(rest, "==")) {
        take_span(arena, &rest, strspn(rest, "="));
        pin = requirement->version = take_span(arena, &rest, strspn(rest, NAME_CHARACTERS "+!"));
    }
    if (pin[0] && !requirement->version && !read_place(arena, pin, requirement, err))
        return false;
    if (is_nameless && !requirement->name[0])
        return error_set(err, ERROR_INVALID, "%s has no project's name", url_shown(pin).s) ||
               error_help(err, "write NAME @ before it");
    if (!requirement->name[0] || !pin[0] || (*rest && *rest != ';'))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is not pinned to one version with ==", text_printable(name).s) ||
               error_help(err, REQUIREMENTS_HOW_TO_PIN);

    struct strings marker = strings_split(arena, rest + (*rest == ';'), " ");
    requirement->marker = strings_join(arena, &marker, " ");
    return requirement->kind != REQUIREMENT_ARCHIVE ||
           parse_hashes(arena, options ? options : "", requirement, err);
}
