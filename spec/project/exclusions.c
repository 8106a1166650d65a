/* Applies `exclude`, and tries each pattern also as its author may have meant it. */
#include "spec/project/exclusions.h"

#include <string.h>

#include "base/text.h"
#include "spec/project/glob.h"
#include "spec/project/glob_index.h"

/* Another reading of a pattern. */
struct guess {
    size_t position; /* of the pattern as it is written */
    const char *example;
};

struct exclusions {
    struct arena *arena;
    struct strings written, meant;
    struct glob_index *written_index, *meant_index;
    bool *is_used;                        /* for each of `written` */
    struct LIST_OF(struct guess) guesses; /* for each of `meant` */
};

/* What follows the folder in PATTERN, from the slash on; NULL if it does not begin with that. */
static const char *after_folder(const char *pattern, const char *folder)
{
    if (!folder || *pattern != '/')
        return NULL;
    folder += *folder == '/';
    pattern++;
    return *folder && text_starts_with(pattern, folder) && pattern[strlen(folder)] == '/'
               ? pattern + strlen(folder)
               : NULL;
}

static void add_guess(struct exclusions *exclusions, size_t position, const char *meant)
{
    if (!meant || !meant[strspn(meant, "/")])
        return;
    *list_push(exclusions->arena, &exclusions->meant) = meant;
    *list_push(exclusions->arena, &exclusions->guesses) = (struct guess){position, NULL};
}

/* The pattern with slashes where Windows has backslashes; NULL if it has none. */
static const char *with_slashes(struct arena *arena, const char *pattern)
{
    if (!strchr(pattern, '\\'))
        return NULL;

    struct strings names = strings_split(arena, pattern, "/\\");
    return names.count ? arena_printf(arena, "/%s", strings_join(arena, &names, "/")) : NULL;
}

/* The "{" of the first list such as {a,b} in PATTERN, which a shell would expand; or NULL. */
static const char *find_braces(const char *pattern)
{
    const char *open = strchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;

    return close && memchr(open, ',', (size_t)(close - open)) ? open : NULL;
}

static void add_alternatives(struct exclusions *exclusions, size_t position, const char *pattern)
{
    const char *open = find_braces(pattern), *close = open ? strchr(open, '}') : NULL;

    for (const char *at = open; at != close;) {
        size_t size = strcspn(++at, ",}");

        add_guess(exclusions, position,
                  arena_printf(exclusions->arena, "%.*s%.*s%s", (int)(open - pattern), pattern,
                               (int)size, at, close + 1));
        at += size;
    }
}

/* People write a path in the guest, or one from the spec's folder, or one as on Windows. */
static void add_guesses(struct exclusions *exclusions, const struct spec_file *file,
                        size_t position)
{
    const char *pattern = file->exclude.items[position];
    const char *turned = with_slashes(exclusions->arena, pattern);
    const char *from = file->from, *name = from ? strrchr(from, '/') : NULL;

    add_alternatives(exclusions, position, pattern);
    add_guess(exclusions, position, turned);
    pattern = turned ? turned : pattern;
    if (text_starts_with(pattern, "/**/"))
        pattern += strlen("/**");
    add_guess(exclusions, position, after_folder(pattern, file->to));
    add_guess(exclusions, position, after_folder(pattern, from));
    add_guess(exclusions, position, after_folder(pattern, name));
}

struct exclusions *exclusions_new(struct arena *arena, const struct spec_file *file)
{
    struct exclusions *exclusions = arena_new(arena, struct exclusions);

    exclusions->arena = arena;
    exclusions->written = file->exclude;
    exclusions->is_used = arena_array(arena, file->exclude.count, sizeof(bool));
    for (size_t i = 0; i < file->exclude.count; i++)
        add_guesses(exclusions, file, i);
    exclusions->written_index = glob_index_new(arena, &exclusions->written);
    exclusions->meant_index = glob_index_new(arena, &exclusions->meant);
    return exclusions;
}

static bool excludes(const char **pattern, const char *path)
{
    return glob_excludes(&(struct strings){pattern, 1, 1}, path);
}

bool exclusions_match(struct exclusions *exclusions, const char *path)
{
    const struct glob_candidates *found = glob_index_find(exclusions->written_index, path);
    bool has_match = false;

    LIST_EACH (position, found) {
        bool *is_used = &exclusions->is_used[*position];
        if (!(has_match && *is_used) && excludes(&exclusions->written.items[*position], path))
            has_match = *is_used = true;
    }
    return has_match;
}

void exclusions_note_taken(struct exclusions *exclusions, const char *path)
{
    const struct glob_candidates *found = glob_index_find(exclusions->meant_index, path);

    LIST_EACH (position, found) {
        struct guess *guess = &exclusions->guesses.items[*position];
        if (!guess->example && excludes(&exclusions->meant.items[*position], path))
            guess->example = arena_text(exclusions->arena, path);
    }
}

struct misaimed_list exclusions_misaimed(const struct exclusions *exclusions)
{
    struct misaimed_list list = {0};

    for (size_t i = 0; i < exclusions->guesses.count; i++) {
        const struct guess *guess = &exclusions->guesses.items[i];
        const char *written = exclusions->written.items[guess->position];

        if (guess->example && !exclusions->is_used[guess->position] &&
            !(list.count > 0 && list.items[list.count - 1].written == written))
            *list_push(exclusions->arena, &list) = (struct misaimed){
                written, exclusions->meant.items[i], guess->example, find_braces(written) != NULL};
    }
    return list;
}

const char *misaimed_advice(const struct misaimed *misaimed)
{
    return misaimed->has_braces
               ? "braces are plain text: write one pattern for each choice, such as"
               : "patterns start inside `from`, and have only / between names: write";
}

bool exclusions_check(const struct exclusions *exclusions, struct error *err)
{
    struct misaimed_list list = exclusions_misaimed(exclusions);

    if (list.count == 0)
        return true;
    error_set(err, ERROR_INVALID, "`exclude` has %s, which does not leave out %s",
              text_printable(list.items[0].written).s, text_printable(list.items[0].example).s);
    return error_help(err, "%s %s", misaimed_advice(&list.items[0]),
                      text_printable(list.items[0].meant).s);
}

const char *exclusion_for_removal(struct arena *arena, const struct spec_file *file,
                                  const char *removal, const char *path)
{
    const char *inner = text_equal(file->to, "/") ? removal : after_folder(removal, file->to);

    if (!inner && text_starts_with(removal, "/**/"))
        inner = removal;
    return inner && excludes(&inner, path) ? inner
                                           : arena_printf(arena, "/%s", glob_escape(arena, path));
}
