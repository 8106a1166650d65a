/* The file that a spec's `pip` names, with those that it includes. */
#include "spec/pins/python_list.h"

#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/pins/address.h"

/* Projects that split their requirements have a handful. */
#define INCLUDES_MAX 64

static bool refuse_other_tool(const char *name, struct error *err)
{
    static const char *const tools[][2] = {
        {"poetry.lock", "poetry export -o requirements.txt"},
        {"pdm.lock", "pdm export --prod -o requirements.txt"},
        {"Pipfile.lock", "pipenv requirements --hash > requirements.txt"},
        {"Pipfile", "pipenv requirements --hash > requirements.txt"},
        {"pyproject.toml", "uv lock"},
    };

    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (text_equal(name, tools[i][0]))
            return error_set(err, ERROR_INVALID,
                             "it is no uv.lock, pylock.toml or requirements file") ||
                   error_help(err, "run `%s`, and name the file that it writes", tools[i][1]);
    return true;
}

/* An image discloses the whole file, and so each address in it. */
static bool check_addresses(struct arena *arena, const char *text, struct error *err)
{
    struct strings pieces = strings_split(arena, text, "\"' \n");

    LIST_EACH (piece, &pieces)
        if (strstr(*piece, "://") && !url_check_no_password(*piece, err))
            return false;
    return true;
}

static bool has_line(const char *text, const char *start)
{
    for (const char *at = text; (at = strstr(at, start)); at++)
        if (at == text || at[-1] == '\n')
            return true;
    return false;
}

/* *TOML_OUT stays NULL unless CONTENT is a lock in TOML, which is known by its keys. */
static bool take_toml(struct arena *arena, const char *name, struct bytes content,
                      const char **toml_out, struct error *err)
{
    struct text_file file;

    if (!text_file_decode(arena, content, &file, err))
        return false;

    struct strings lines =
        strings_split(arena, arena_copy(arena, file.text.data, file.text.size), "\r\n");
    const char *text = strings_join(arena, &lines, "\n");
    if (has_line(text, "<<<<<<< "))
        return error_set(err, ERROR_INVALID,
                         "it holds the marks of an unresolved merge conflict") ||
               error_help(err, "write it again with its tool");
    if (has_line(text, "lock-version") || has_line(text, "version = 1\n") ||
        text_ends_with(name, ".toml") || text_equal(name, "uv.lock")) {
        *toml_out = arena_copy(arena, file.text.data, file.text.size);
        if (!has_line(text, "lock-version") && !has_line(text, "version"))
            return error_set(err, ERROR_INVALID, "it is neither a uv.lock nor a pylock.toml") ||
                   error_help(err, "write it again with `uv lock`, or with the tool that made it");
        return check_addresses(arena, text, err);
    }
    return true;
}

/* Only the spec itself may say that something comes from outside its folder. */
static bool locate_included(struct arena *arena, const char *top, const char *includer,
                            const char *written, const char **path_out, struct error *err)
{
    *path_out = pins_path(arena, path_parent(arena, includer), written);
    if (written[0] && written[0] != '/' && !strstr(written, "://") &&
        (!path_is_within(*path_out, "..") || path_is_within(*path_out, path_parent(arena, top))))
        return true;
    error_set(err, ERROR_INVALID, "-r %s names no file within the project", url_shown(written).s);
    return error_help(err, "copy that file into the project, or merge the two with pip-compile");
}

/* Each file is read once, so files may include each other. */
static bool note_includes(struct arena *arena, const char *top, const char *includer,
                          struct python_list *list, struct error *err)
{
    const char *path = NULL;

    LIST_EACH (written, &list->requirements.includes) {
        if (!locate_included(arena, top, includer, *written, &path, err))
            return false;
        if (!text_equal(path, top) && !strings_contain(&list->included, path))
            *list_push(arena, &list->included) = path;
        if (list->included.count > INCLUDES_MAX)
            return error_set(err, ERROR_INVALID, "it includes more than %d files", INCLUDES_MAX);
    }
    list->requirements.includes.count = 0;
    return true;
}

bool python_list_load(struct arena *arena, const struct pins_reader *reader, const char *path,
                      struct python_list *list_out, struct error *err)
{
    const char *name = pins_file_name(path);
    struct bytes text;

    *list_out = (struct python_list){0};
    if (!refuse_other_tool(name, err) || !reader->read(arena, reader->context, path, &text, err) ||
        !take_toml(arena, name, text, &list_out->toml, err))
        return false;
    if (list_out->toml)
        return true;
    if (!requirements_add(arena, text, &list_out->requirements, err) ||
        !note_includes(arena, path, path, list_out, err))
        return false;

    for (size_t i = 0, size = text.size; i < list_out->included.count; i++) {
        const char *included = list_out->included.items[i];
        if (!reader->read(arena, reader->context, included, &text, err))
            return false;
        if ((size += text.size) > PINS_SIZE_MAX)
            return error_set(err, ERROR_INVALID, "with the files that it includes, it is over %s",
                             units_size(PINS_SIZE_MAX).s);
        if (!requirements_add(arena, text, &list_out->requirements, err) ||
            !note_includes(arena, path, included, list_out, err))
            return error_wrap(err, "%s", text_printable(included).s);
    }
    return true;
}

const char *python_list_revision(struct arena *arena, const struct python_list *list)
{
    if (!list->toml)
        return requirements_revision(arena, &list->requirements);

    struct strings lines = strings_split(arena, list->toml, "\r\n");
    struct digest digest = digest_of(bytes_of_text(strings_join(arena, &lines, "\n")));
    return arena_text(arena, digest_text(&digest).s);
}
