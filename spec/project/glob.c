/* Pattern matching with one point to back up to for each kind of star, so it never explodes. */
#include "spec/project/glob.h"

#include <string.h>

#include "base/text.h"

static bool ends_name(const char *text)
{
    return *text == '\0' || *text == '/';
}

static const char *skip_slashes(const char *text)
{
    return text + strspn(text, "/");
}

static const char *next_name(const char *text)
{
    return skip_slashes(text + strcspn(text, "/"));
}

/* Names are bytes: one that is not UTF-8 counts as a character that equals no real one. */
static uint32_t take_character(const char **text)
{
    uint32_t character = 0;
    size_t size = text_decode(*text, strnlen(*text, 4), &character);

    if (size == 0)
        return 0x110000U + (uint8_t)*(*text)++;
    *text += size;
    return character;
}

static uint32_t take_literal(const char **pattern)
{
    if (**pattern == '\\' && !ends_name(*pattern + 1))
        (*pattern)++;
    return take_character(pattern);
}

/* Returns what follows the set that opens at PATTERN, or NULL if it is never closed. */
static const char *match_set(const char *pattern, uint32_t character, bool *matches_out)
{
    bool negated = pattern[1] == '!' || pattern[1] == '^', found = false;

    pattern += negated ? 2 : 1;
    do {
        if (ends_name(pattern))
            return NULL;
        uint32_t low = take_literal(&pattern), high = low;
        if (*pattern == '-' && pattern[1] != ']' && !ends_name(pattern + 1)) {
            pattern++;
            high = take_literal(&pattern);
        }
        found |= low <= character && character <= high;
    } while (*pattern != ']');
    *matches_out = found != negated;
    return pattern + 1;
}

static bool match_character(const char **pattern, uint32_t character)
{
    bool matches = true;
    const char *rest = **pattern == '?'   ? *pattern + 1
                       : **pattern == '[' ? match_set(*pattern, character, &matches)
                                          : NULL;

    if (!rest)
        return take_literal(pattern) == character;
    *pattern = rest;
    return matches;
}

/* Compares the first name of each. */
static bool match_name(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;

    while (!ends_name(name)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (ends_name(pattern) || !match_character(&pattern, take_character(&name))) {
            if (!after_star)
                return false;
            (void)take_character(&retry);
            pattern = after_star;
            name = retry;
        }
    }
    return ends_name(pattern + strspn(pattern, "*"));
}

static bool is_any_depth(const char *pattern)
{
    return pattern[0] == '*' && pattern[1] == '*' && ends_name(pattern + 2);
}

enum glob_reach { FROM_TOP = 0, AT_ANY_DEPTH = 1, AND_BENEATH = 2 };

static bool match_path(const char *pattern, const char *path, unsigned reach)
{
    pattern = skip_slashes(pattern);
    path = skip_slashes(path);
    const char *after_stars = reach & AT_ANY_DEPTH ? pattern : NULL, *retry = path;

    while (*path) {
        if (!*pattern && reach & AND_BENEATH)
            return true;
        if (is_any_depth(pattern)) {
            after_stars = pattern = next_name(pattern);
            retry = path;
        } else if (*pattern && match_name(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (after_stars) {
            pattern = after_stars;
            path = retry = next_name(retry);
        } else {
            return false;
        }
    }
    while (is_any_depth(pattern))
        pattern = next_name(pattern);
    return !*pattern;
}

bool glob_matches(const char *pattern, const char *path)
{
    return match_path(pattern, path, FROM_TOP);
}

bool glob_excludes(const struct strings *patterns, const char *path)
{
    LIST_EACH (pattern, patterns) {
        bool is_one_name = **pattern != '/' && !*next_name(*pattern);
        if (match_path(*pattern, path, AND_BENEATH | (is_one_name ? AT_ANY_DEPTH : FROM_TOP)))
            return true;
    }
    return false;
}

const char *glob_escape(struct arena *arena, const char *path)
{
    char *pattern = arena_array(arena, strlen(path) + 1, 2), *end = pattern;

    for (; *path; path++) {
        if (strchr("*?[\\", *path))
            *end++ = '\\';
        *end++ = *path;
    }
    return pattern;
}

struct strings glob_plain_pieces(struct arena *arena, const char *pattern)
{
    char *piece = arena_array(arena, strlen(pattern) + 1, 1), *end = piece;
    struct strings pieces = {0};

    for (bool is_last = false; !is_last;) {
        bool unused = false;
        const char *after_set = *pattern == '[' ? match_set(pattern, 0, &unused) : NULL;

        is_last = !*pattern;
        if (!after_set && !strchr("*?", *pattern)) {
            pattern += *pattern == '\\' && !ends_name(pattern + 1);
            *end++ = *pattern++;
            continue;
        }
        pattern = after_set ? after_set : pattern + 1;
        while (end > piece && end[-1] == '/')
            end--;
        *end++ = '\0';
        if (*piece)
            *list_push(arena, &pieces) = skip_slashes(piece);
        piece = end;
    }
    return pieces;
}
