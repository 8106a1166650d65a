/* Unlike git's, each of Docker's patterns is matched from the top. */
#include "spec/init/dockerfile/dockerignore.h"

#include <string.h>

#include "base/text.h"
#include "spec/init/dockerfile/words.h"
#include "spec/project/glob.h"

/* Without "." and ".." parts. Docker lets the stars of **.log cross folders. */
static const char *clean_pattern(struct arena *arena, const char *line)
{
    struct strings parts = strings_split(arena, line, "/"), kept = {0};

    LIST_EACH (part, &parts) {
        if (text_equal(*part, "..")) {
            if (kept.count == 0)
                return "";
            kept.count--;
        } else if (text_starts_with(*part, "**") && (*part)[2]) {
            *list_push(arena, &kept) = "**";
            *list_push(arena, &kept) = *part + 1;
        } else if (!text_equal(*part, ".")) {
            *list_push(arena, &kept) = *part;
        }
    }
    return strings_join(arena, &kept, "/");
}

static const char *trimmed(struct arena *arena, const char *text)
{
    while (*(text += strspn(text, BLANKS)) && text_starts_with(text, NO_BREAK_SPACE))
        text += strlen(NO_BREAK_SPACE);

    char *copy = arena_text(arena, text), *end = copy + strlen(copy);
    while (end > copy) {
        if (strchr(BLANKS, end[-1]))
            *--end = '\0';
        else if (end - copy >= 2 && text_equal(end - 2, NO_BREAK_SPACE))
            *(end -= 2) = '\0';
        else
            break;
    }
    return copy;
}

struct dockerignore dockerignore_parse(struct arena *arena, const char *text)
{
    struct strings lines = strings_split(arena, text, "\r\n");
    struct dockerignore ignore = {0};

    LIST_EACH (line, &lines) {
        const char *start = trimmed(arena, *line);
        bool is_exception = *start == '!';
        const char *pattern = clean_pattern(arena, trimmed(arena, start + is_exception));

        if (**line != '#' && *pattern)
            *list_push(arena, &ignore) = (struct dockerignore_pattern){pattern, is_exception};
    }
    return ignore;
}

bool dockerignore_hides(const struct dockerignore *ignore, const char *path)
{
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = text_equal(path, ".") ? 0 : ignore->count; i > 0; i--) {
        const char *anchored = arena_printf(&arena, "/%s", ignore->items[i - 1].text);
        if (glob_excludes(&(struct strings){&anchored, 1, 1}, path))
            return !ignore->items[i - 1].is_exception;
    }
    return false;
}

void dockerignore_rebase(struct arena *arena, const char *pattern, const char *folder,
                         struct strings *exclude)
{
    struct strings parts = strings_split(arena, pattern, "/");
    struct strings names = strings_split(arena, text_equal(folder, ".") ? "" : folder, "/");

    /* Whether the folder's names so far can have used up exactly the first I parts. */
    bool *reached = arena_array(arena, parts.count + 1, sizeof(bool));

    reached[0] = true;
    LIST_EACH (name, &names) {
        bool *next = arena_array(arena, parts.count + 1, sizeof(bool));
        for (size_t i = 0; i < parts.count; i++) {
            if (reached[i] && text_equal(parts.items[i], "**"))
                next[i] = reached[i + 1] = true;
            else if (reached[i] && glob_matches(parts.items[i], *name))
                next[i + 1] = true;
        }
        reached = next;
    }
    for (size_t i = 0; i < parts.count; i++) {
        struct strings rest = {parts.items + i, parts.count - i, 0};
        if (!reached[i])
            continue;
        bool is_name = rest.count == 2 && text_equal(rest.items[0], "**") && *rest.items[1] != '!';
        const char *rebased =
            is_name ? rest.items[1] : arena_printf(arena, "/%s", strings_join(arena, &rest, "/"));
        if (!strings_contain(exclude, rebased))
            *list_push(arena, exclude) = rebased;
    }
}
