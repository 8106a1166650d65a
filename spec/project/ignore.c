/* Reads .gitignore files, and finds the line that decides about a path. */
#include "spec/project/ignore.h"

#include <string.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/gitignore.h"
#include "base/map.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"
#include "spec/project/glob.h"
#include "spec/project/glob_index.h"

#define IGNORE_FILE_SIZE_MAX MIB /* the longest templates are 10 KiB */

struct ignore_file {
    const char *folder;
    struct strings patterns;
    struct LIST_OF(struct gitignore_line) lines; /* one for each pattern */
    struct glob_index *index;                    /* NULL if there are none */
    struct ignore_file *outer;                   /* the nearest one above that has patterns */
};

struct ignores {
    struct arena *arena;
    const char *top;
    struct map by_folder;
};

static const struct {
    const char *name, *ranges;
} classes[] = {
    {"[:alnum:]", "a-zA-Z0-9"}, {"[:alpha:]", "a-zA-Z"},     {"[:digit:]", "0-9"},
    {"[:lower:]", "a-z"},       {"[:upper:]", "A-Z"},        {"[:xdigit:]", "0-9a-fA-F"},
    {"[:blank:]", " \t"},       {"[:space:]", " \t\n\r"},    {"[:punct:]", "\\!-.:-@[-`{-~"},
    {"[:graph:]", "\\!-~"},     {"[:cntrl:]", "\1-\37\177"}, {"[:print:]", " -~"},
};

struct ignores *ignores_new(struct arena *arena, const char *top)
{
    struct ignores *ignores = arena_new(arena, struct ignores);

    *ignores = (struct ignores){.arena = arena, .top = top};
    return ignores;
}

/* Git's pattern in the terms of glob.h. To git, a last `**` does not match the folder before it. */
static const char *as_glob(struct arena *arena, const char *pattern)
{
    AUTO_BUFFER struct buffer glob = {0};

    while (*pattern) {
        size_t i = *pattern == '[' ? 0 : COUNT_OF(classes);

        while (i < COUNT_OF(classes) && !text_starts_with(pattern, classes[i].name))
            i++;
        if (i < COUNT_OF(classes)) {
            buffer_append_text(&glob, classes[i].ranges);
            pattern += strlen(classes[i].name);
        } else {
            buffer_append(&glob, pattern++, 1);
        }
    }
    if (text_ends_with(buffer_text(&glob), "/**"))
        buffer_append_text(&glob, "/*");
    return arena_text(arena, buffer_text(&glob));
}

static void add_line(struct arena *arena, struct ignore_file *file, const char *text)
{
    struct gitignore_line line = gitignore_read_line(bytes_of_text(arena_text(arena, text)));

    if (line.pattern.size == 0)
        return;
    *list_push(arena, &file->lines) = line;
    *list_push(arena, &file->patterns) =
        as_glob(arena, arena_copy(arena, line.pattern.data, line.pattern.size));
}

static bool read_file(struct arena *arena, struct ignore_file *file, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *path = path_join(&scratch, file->folder, IGNORE_FILE);
    struct stat status;
    struct text_file loaded;

    /* Git follows no link here either. */
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return true;
    if (!text_file_load(&scratch, path, IGNORE_FILE_SIZE_MAX, &loaded, err))
        return false;
    if (!text_equal(loaded.encoding, "UTF-8")) {
        error_set(err, ERROR_INVALID, "%s is %s, so git ignores nothing that it lists",
                  text_printable(path).s, loaded.encoding);
        return error_help(err, "save the file as UTF-8");
    }

    struct strings lines = strings_split(&scratch, loaded.text.data, "\n");
    LIST_EACH (line, &lines)
        add_line(arena, file, *line);
    if (file->patterns.count > 0)
        file->index = glob_index_new(arena, &file->patterns);
    return true;
}

/* The file of FOLDER, which may have no patterns; NULL for a folder above the top. */
static bool file_of(struct ignores *ignores, const char *folder, struct ignore_file **file_out,
                    struct error *err)
{
    struct arena *arena = ignores->arena;
    struct ignore_file *outer = NULL;

    *file_out = map_get(&ignores->by_folder, folder);
    if (*file_out || strlen(folder) < strlen(ignores->top))
        return true;
    if (!text_equal(folder, ignores->top) &&
        !file_of(ignores, path_parent(arena, folder), &outer, err))
        return false;

    struct ignore_file *file = arena_new(arena, struct ignore_file);
    file->folder = arena_text(arena, folder);
    file->outer = outer && !outer->index ? outer->outer : outer;
    if (!read_file(arena, file, err))
        return false;
    map_put(arena, &ignores->by_folder, file->folder, file);
    *file_out = file;
    return true;
}

/* The last line that matches PATH, or NULL. */
static const struct gitignore_line *deciding_line(const struct ignore_file *file, const char *path,
                                                  bool is_folder)
{
    const char *inner = path + strlen(file->folder), *name = strrchr(path, '/') + 1;
    const struct glob_candidates *found = glob_index_find(file->index, inner);
    const struct gitignore_line *last = NULL;

    LIST_EACH (position, found) {
        const struct gitignore_line *line = &file->lines.items[*position];
        if ((!last || line > last) && (is_folder || !line->is_for_folders) &&
            glob_matches(file->patterns.items[*position], line->is_anchored ? inner : name))
            last = line;
    }
    return last;
}

bool ignores_find(struct ignores *ignores, const char *path, bool is_folder,
                  const char **folder_out, struct error *err)
{
    AUTO_BUFFER struct buffer parent = {0};
    const struct gitignore_line *line = NULL;
    struct ignore_file *file = NULL;

    *folder_out = NULL;
    buffer_append(&parent, path, LARGER((size_t)(strrchr(path, '/') - path), 1));
    if (!file_of(ignores, buffer_text(&parent), &file, err))
        return false;
    for (; file && !line; file = file->outer) {
        line = file->index ? deciding_line(file, path, is_folder) : NULL;
        if (line && !line->takes_back)
            *folder_out = file->folder;
    }
    return true;
}

bool ignores_cover(struct ignores *ignores, const char *path, bool *is_covered_out,
                   struct error *err)
{
    const char *by = NULL;

    for (; !by && strlen(path) > strlen(ignores->top); path = path_parent(ignores->arena, path))
        if (!ignores_find(ignores, path, true, &by, err))
            return false;
    *is_covered_out = by != NULL;
    return true;
}
