/* Collects the parts of a new spec, and the account of where they came from. */
#include "spec/init/outline.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/fields/values.h"
#include "spec/lint/credentials.h"
#include "spec/pins/pins.h"

/* A shorter value would be found in any text. */
#define WITHHELD_LENGTH_MIN 4

#define GRANT_NAME_MAX 24

void outline_add(struct outline *outline, struct strings *list, const char *text)
{
    if (!strings_contain(list, text))
        *list_push(outline->arena, list) = text;
}

void outline_note(struct outline *outline, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    outline_add(outline, &outline->notes, arena_text(outline->arena, buffer_text(&text)));
}

void outline_pass_over(struct outline *outline, const char *thing, const char *reason)
{
    struct outline_omission *found = NULL;

    LIST_EACH (omission, &outline->omissions)
        if (text_equal(omission->reason, reason))
            found = omission;
    if (!found)
        found = list_push(outline->arena, &outline->omissions);
    found->reason = reason;
    outline_add(outline, &found->things, thing);
}

struct outline_todo *outline_todo(struct outline *outline, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    struct outline_todo *todo = list_push(outline->arena, &outline->todos);
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    todo->text = arena_text(outline->arena, buffer_text(&text));
    return todo;
}

void outline_await(struct outline *outline, const char *path, const char *command)
{
    if (outline_has(outline, path))
        outline_add(outline, &outline->used, path);
    else if (!map_put(outline->arena, &outline->makers, path, command))
        *list_push(outline->arena, &outline->awaited) = path;
}

static bool has_grant(const struct outline *outline, const char *name)
{
    LIST_EACH (grant, &outline->grants)
        if (text_equal(grant->name, name))
            return true;
    return false;
}

void outline_grant(struct outline *outline, const char *wish, const char *kind, const char *value)
{
    char stem[GRANT_NAME_MAX + 1] = "";
    size_t length = 0;

    for (; *wish && length < GRANT_NAME_MAX; wish++) {
        int letter = isascii(*wish) ? tolower(*wish) : 0;
        if (length > 0 ? isalnum(letter) : isalpha(letter))
            stem[length++] = (char)letter;
        else if (length > 0 && stem[length - 1] != '-')
            stem[length++] = '-';
    }
    const char *name = arena_text(outline->arena, length > 0 ? stem : kind), *first = name;
    for (size_t number = outline->grants.count; has_grant(outline, name); number++)
        name = arena_printf(outline->arena, "%s-%zu", first, number + 1);
    *list_push(outline->arena, &outline->grants) = (struct outline_grant){name, kind, value};
}

bool outline_has(const struct outline *outline, const char *path)
{
    return file_exists(path_join(outline->arena, outline->folder, path));
}

const char *outline_read(const struct outline *outline, const char *path)
{
    struct text_file file;
    struct error ignored;

    return text_file_load(outline->arena, path_join(outline->arena, outline->folder, path),
                          PINS_SIZE_MAX, &file, &ignored)
               ? file.text.data
               : "";
}

const char *outline_path(const struct outline *outline, const char *folder, const char *name)
{
    return text_equal(folder, ".") ? name : path_join(outline->arena, folder, name);
}

bool outline_repeats_withheld(const struct outline *outline, const char *text)
{
    LIST_EACH (value, &outline->withheld)
        if (strlen(*value) > WITHHELD_LENGTH_MIN && (*value)[strspn(*value, LOWER_CASE)] &&
            strstr(text, *value))
            return true;
    return false;
}

const char *outline_censor(const struct outline *outline, const char *text)
{
    char *copy = arena_text(outline->arena, text);

    LIST_EACH (value, &outline->withheld) {
        size_t length = strlen(*value);
        for (char *at = copy; length >= WITHHELD_LENGTH_MIN && (at = strstr(at, *value));
             at += length)
            memset(at, '*', length);
    }
    return credentials_starred(outline->arena, copy);
}

struct strings outline_report(const struct outline *outline)
{
    struct arena *arena = outline->arena;
    struct strings report = {0};

    if (outline->used.count > 0)
        *list_push(arena, &report) =
            arena_printf(arena, "used %s", strings_join(arena, &outline->used, ", "));
    LIST_EACH (omission, &outline->omissions)
        *list_push(arena, &report) =
            arena_printf(arena, "passed over %s, since %s",
                         strings_join(arena, &omission->things, ", "), omission->reason);
    LIST_EACH (note, &outline->notes)
        *list_push(arena, &report) = *note;
    LIST_EACH (path, &outline->awaited)
        *list_push(arena, &report) =
            arena_printf(arena, "the spec needs %s; to make it, run this beside the spec:\n%s",
                         *path, (const char *)map_get(&outline->makers, *path));
    LIST_EACH (message, &report)
        *message = outline_censor(outline, *message);
    return report;
}
