/* Wheels' file names, and the pages that link to them. */
#include "builder/inputs/wheel.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

#define FILE_NAME_MAX 255
#define COMMIT_ENDING ".git.tar"
#define ALLOWED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+!"

/* The name of an old source distribution may hold dashes, and a version has none. */
static bool parse_source_name(struct arena *arena, char *stem, struct wheel_name *name_out)
{
    char *dash = strrchr(stem, '-');

    if (!dash || dash == stem || !dash[1])
        return false;
    *dash = '\0';
    *name_out =
        (struct wheel_name){requirement_normal_name(arena, stem), dash + 1, .is_source = true};
    return true;
}

bool wheel_parse_name(struct arena *arena, const char *file_name, struct wheel_name *name_out)
{
    const char *ending = text_ends_with(file_name, COMMIT_ENDING)
                             ? COMMIT_ENDING
                             : requirement_archive_ending(file_name);
    size_t length = strlen(file_name);

    if (length > FILE_NAME_MAX || strspn(file_name, ALLOWED) != length || !ending)
        return false;

    char *stem = arena_copy(arena, file_name, length - strlen(ending));
    if (!text_equal(ending, ".whl"))
        return parse_source_name(arena, stem, name_out);

    struct strings parts = strings_split(arena, stem, "-");
    if (parts.count != 5 && parts.count != 6)
        return false;
    *name_out = (struct wheel_name){
        .project = requirement_normal_name(arena, parts.items[0]),
        .version = parts.items[1],
        .pythons = strings_split(arena, parts.items[parts.count - 3], "."),
        .abis = strings_split(arena, parts.items[parts.count - 2], "."),
        .platforms = strings_split(arena, parts.items[parts.count - 1], "."),
    };
    return true;
}

const char *wheel_name_of_source(struct arena *arena, const char *project, const char *version,
                                 const char *ending)
{
    struct strings parts = strings_split(arena, project, "-");

    return arena_printf(arena, "%s-%s%s", strings_join(arena, &parts, "_"), version, ending);
}

const char *wheel_name_of_commit(struct arena *arena, const struct requirement *requirement)
{
    return wheel_name_of_source(arena, requirement->name, requirement->commit, COMMIT_ENDING);
}

bool wheel_is_for(struct arena *arena, const struct requirement *requirement,
                  const struct lock_file *file)
{
    return requirement->commit ? text_equal(file->name, wheel_name_of_commit(arena, requirement))
                               : strings_contain(&requirement->hashes, digest_hex(&file->digest).s);
}

struct wheel_target wheel_target_of(struct arena *arena, const char *python, struct strings tags)
{
    struct wheel_target target = {arena_text(arena, python), tags, {0}};

    for (size_t i = tags.count; i > 0; i--)
        map_put(arena, &target.places, tags.items[i - 1], &tags.items[i - 1]);
    return target;
}

size_t wheel_score(const struct wheel_name *name, const struct wheel_target *target)
{
    AUTO_BUFFER struct buffer tag = {0};
    size_t best = name->is_source;

    LIST_EACH (python, &name->pythons)
        LIST_EACH (abi, &name->abis)
            LIST_EACH (platform, &name->platforms) {
                buffer_clear(&tag);
                buffer_printf(&tag, "%s-%s-%s", *python, *abi, *platform);

                const char **place = map_get(&target->places, buffer_text(&tag));
                if (place)
                    best =
                        LARGER(best, target->tags.count + 1 - (size_t)(place - target->tags.items));
            }
    return best;
}

static size_t significant_length(const char *version)
{
    size_t length = strlen(version);

    while (length > 2 && version[length - 1] == '0' && version[length - 2] == '.')
        length -= 2;
    return length;
}

bool wheel_same_version(const char *a, const char *b)
{
    size_t length = significant_length(a);

    return length == significant_length(b) && strncasecmp(a, b, length) == 0;
}

static const char *without_entities(struct arena *arena, const char *text, size_t length)
{
    static const char *const entities[][2] = {{"&amp;", "&"}, {"&#43;", "+"}, {"&#x2B;", "+"}};
    char *plain = arena_array(arena, length + 1, 1), *out = plain;

    for (const char *end = text + length; text < end; out++) {
        size_t i = 0;
        while (i < COUNT_OF(entities) && !text_starts_with(text, entities[i][0]))
            i++;
        *out = *(i < COUNT_OF(entities) ? entities[i][1] : text);
        text += i < COUNT_OF(entities) ? strlen(entities[i][0]) : 1;
    }
    return plain;
}

struct strings wheel_page_links(struct arena *arena, const char *html)
{
    struct strings links = {0};

    for (const char *at = html; *at; at++) {
        if (!strchr(" \t\r\n", *at) || strncasecmp(at + 1, "href=", strlen("href=")) != 0)
            continue;

        const char *value = at + strlen(" href=");
        bool is_quoted = *value == '"' || *value == '\'';
        size_t length = strcspn(value + is_quoted, !is_quoted ? " >" : *value == '"' ? "\"" : "'");
        *list_push(arena, &links) = without_entities(arena, value + is_quoted, length);
        at = value + is_quoted + length - 1;
    }
    return links;
}
