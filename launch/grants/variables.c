/* Reads the values of env grants from the launcher's variables and from files. */
#include "launch/grants/variables.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

/* Linux takes no longer variable. */
#define VALUE_MAX (128 * KIB)

/* The line end that an editor or `echo` adds is no part of the value. */
static bool read_file(struct arena *arena, const char *path, const char **value_out,
                      struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    AUTO_BUFFER struct buffer content = {0};
    struct text_file file;

    if (fd < 0)
        return error_system(err, "can't open the file that it is bound to");
    if (!fd_read_all(fd, VALUE_MAX, &content, err) ||
        !text_file_decode(arena, buffer_bytes(&content), &file, err))
        return error_wrap(err, "%s", text_printable(path).s);

    char *value = arena_copy(arena, file.text.data, file.text.size);
    if (text_ends_with(value, "\n"))
        value[file.text.size - (text_ends_with(value, "\r\n") ? 2 : 1)] = '\0';
    *value_out = value;
    return true;
}

static bool read_source(struct arena *arena, const char *source, const char **value_out,
                        struct error *err)
{
    const char *place = strchr(source, ':') + 1;

    if (text_starts_with(source, "file:"))
        return read_file(arena, place, value_out, err);
    *value_out = getenv(place);
    return *value_out ||
           error_set(err, ERROR_USAGE, "the variable that it is bound to is not set") ||
           error_help(err, VARIABLES_UNSET_HELP);
}

bool variables_check_literals(const struct permit *permit, struct error *err)
{
    LIST_EACH (binding, &permit->bindings) {
        const char *value = binding->value;
        const char *name = binding->grant->name;

        if (binding->grant->kind != GRANT_ENV || !value || binding->is_source ||
            !((text_starts_with(value, "env:") && getenv(value + strlen("env:"))) ||
              (text_starts_with(value, "file:") && file_exists(value + strlen("file:")))))
            continue;
        error_set(err, ERROR_USAGE, "--bind would give %s the text \"%s\", and not what that holds",
                  name, text_printable(value).s);
        return error_help(
            err, "use --bind-from; for that very text, put it in a variable and name that");
    }
    return true;
}

bool variables_read(struct arena *arena, const struct permit *permit,
                    const char *values_out[PLAN_GRANTS_MAX], struct error *err)
{
    for (size_t i = 0; i < permit->bindings.count; i++) {
        const struct binding *binding = &permit->bindings.items[i];

        if (binding->is_source && !read_source(arena, binding->value, &values_out[i], err))
            return error_wrap(err, "grant %s", binding->grant->name);
    }
    return true;
}
