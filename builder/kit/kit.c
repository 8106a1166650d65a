/*
 * A kit's packed form, and looking things up in a kit.
 *
 * The form is the line "hutch-kit 1", then for each file, in the order of their names, the line
 * "SIZE NAME", the content and a newline. One set of files has exactly one packed form.
 */
#include "builder/kit/kit.h"

#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/text.h"

#define MAGIC "hutch-kit "
#define FORMAT "1"
#define HEADING_MAX 255 /* a size and a name, which is no longer than a file system's */

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct kit_file *)a)->name, ((const struct kit_file *)b)->name);
}

/* Names become paths in a sandbox and words in its scripts, so they are kept very plain. */
static bool is_plain_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

    for (const char *part = name;; part++) {
        size_t length = strspn(part, allowed);

        if (length == 0 || part[0] == '.' || part[0] == '-')
            return false;
        part += length;
        if (*part != '/')
            return *part == '\0';
    }
}

/* The next line without its newline, or "" if there is none within HEADING_MAX bytes. */
static char *take_heading(struct arena *arena, struct cursor *cursor)
{
    const char *end = memchr(cursor->rest.data, '\n', SMALLER(cursor->rest.size, HEADING_MAX));
    struct bytes line = cursor_take(cursor, end ? (size_t)(end - cursor->rest.data) + 1 : 0);

    return arena_copy(arena, line.data, line.size ? line.size - 1 : 0);
}

static bool take_file(struct arena *arena, struct cursor *cursor, struct kit_file *file,
                      struct error *err)
{
    char *name = take_heading(arena, cursor);
    const char *digits = strsep(&name, " ");
    uint64_t size = 0;

    if (!name || !text_to_number(digits, &size) || (digits[0] == '0' && digits[1]))
        return error_set(err, ERROR_INVALID, "a file of the kit lacks its size or its name");
    if (!is_plain_name(name))
        return error_set(err, ERROR_INVALID, "\"%s\" can't be the name of a file in a kit",
                         text_printable(name).s);

    struct bytes content = cursor_take(cursor, size);
    if (cursor_little_endian(cursor, 1) != '\n')
        return error_set(err, ERROR_INVALID, "the kit's %s does not have its stated size", name);
    *file = (struct kit_file){name, {arena_copy(arena, content.data, size), size}};
    return true;
}

static bool take_format(struct arena *arena, struct cursor *cursor, struct error *err)
{
    const char *heading = take_heading(arena, cursor);

    if (!text_starts_with(heading, MAGIC))
        return error_set(err, ERROR_INVALID, "the kit does not begin with \"" MAGIC FORMAT "\"");
    if (text_equal(heading, MAGIC FORMAT))
        return true;
    error_record(err, ERROR_INVALID, "the kit has format %s, and this hutch reads format " FORMAT,
                 text_printable(heading + strlen(MAGIC)).s);
    return error_help(err, "use a later hutch");
}

bool kit_parse(struct arena *arena, struct bytes packed, struct kit *kit_out, struct error *err)
{
    if (packed.size > KIT_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "the kit is larger than %s",
                         units_size(KIT_SIZE_MAX).s);

    const char *text = arena_copy(arena, packed.data, packed.size);
    struct kit kit = {.packed = {text, packed.size}};
    struct cursor cursor = cursor_over(kit.packed);
    const char *previous = "";

    if (strlen(text) != packed.size || text_valid_length(text, packed.size) != packed.size)
        return error_set(err, ERROR_INVALID, "the kit is not UTF-8 text");
    if (!take_format(arena, &cursor, err))
        return false;
    while (cursor.rest.size > 0) {
        struct kit_file *file = list_push(arena, &kit.files);

        if (!take_file(arena, &cursor, file, err))
            return false;
        if (strcmp(previous, file->name) >= 0)
            return error_set(err, ERROR_INVALID, "the kit's %s is repeated or out of order",
                             file->name);
        previous = file->name;
    }
    kit.digest = digest_of(kit.packed);
    *kit_out = kit;
    return true;
}

bool kit_pack(struct arena *arena, struct kit_files *files, struct kit *kit_out, struct error *err)
{
    AUTO_BUFFER struct buffer packed = {0};

    list_sort(files, compare_files);
    buffer_append_text(&packed, MAGIC FORMAT "\n");
    LIST_EACH (file, files) {
        buffer_printf(&packed, "%zu %s\n", file->content.size, file->name);
        buffer_append(&packed, file->content.data, file->content.size);
        buffer_append_text(&packed, "\n");
    }
    return kit_parse(arena, buffer_bytes(&packed), kit_out, err);
}

const struct kit_file *kit_find(const struct kit *kit, const char *name)
{
    struct kit_file wanted = {.name = name};

    if (kit->files.count == 0)
        return NULL;
    return bsearch(&wanted, kit->files.items, kit->files.count, sizeof wanted, compare_files);
}

bool kit_need(const struct kit *kit, const char *name, struct bytes *content_out, struct error *err)
{
    const struct kit_file *file = kit_find(kit, name);

    if (!file) {
        error_record(err, ERROR_MISSING, "the lock's kit has no %s", text_printable(name).s);
        return error_help(err, "`hutch lock --update` moves to this hutch's kit");
    }
    *content_out = file->content;
    return true;
}

bool kit_lines(struct arena *arena, const struct kit *kit, const char *name,
               struct strings *lines_out, struct error *err)
{
    struct bytes content = bytes_of_text("");

    if (!kit_need(kit, name, &content, err))
        return false;

    struct strings all = strings_split(arena, content.data, "\n");
    *lines_out = (struct strings){0};
    LIST_EACH (line, &all)
        if (**line != '#')
            *list_push(arena, lines_out) = *line;
    return true;
}

struct strings kit_names(struct arena *arena, const struct kit *kit, const char *folder,
                         const char *ending)
{
    struct strings names = {0};

    LIST_EACH (file, &kit->files) {
        if (!text_starts_with(file->name, folder))
            continue;
        const char *rest = file->name + strlen(folder);
        if (text_ends_with(rest, ending) && !strchr(rest, '/'))
            *list_push(arena, &names) = arena_copy(arena, rest, strlen(rest) - strlen(ending));
    }
    return names;
}

bool kit_packages(struct arena *arena, const struct kit *kit, const char *toolchain,
                  struct strings *packages_out, struct error *err)
{
    const char *name = arena_printf(arena, "steps/%s.packages", toolchain);

    return kit_lines(arena, kit, name, packages_out, err);
}

bool kit_installs_from_sources(const struct kit *kit)
{
    return kit_find(kit, "steps/pip_sources.py") != NULL;
}
