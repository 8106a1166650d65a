/* Reads values from the launcher's variables and from files. */
#include "launch/grants/value_source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"
#include "launch/disks/reserved.h"

/* Linux takes no longer variable. */
#define VARIABLE_MAX (128 * KIB)

static bool is_file(const char *source)
{
    return text_starts_with(source, "file:");
}

static const char *place_of(const char *source)
{
    return strchr(source, ':') + 1;
}

bool value_source_is_valid(const char *source)
{
    return is_file(source) || text_starts_with(source, "env:");
}

bool value_source_exists(const char *source)
{
    return value_source_is_valid(source) &&
           (is_file(source) ? file_exists(place_of(source)) : getenv(place_of(source)) != NULL);
}

bool value_source_read(const char *source, size_t max, struct buffer *content, struct error *err)
{
    if (is_file(source)) {
        AUTO_CLOSE int fd = open(place_of(source), O_RDONLY | O_CLOEXEC | O_NOCTTY);
        if (fd < 0)
            return error_system(err, "can't open the file that it names");
        return fd_read_all(fd, max, content, err) ||
               error_wrap(err, "%s", text_printable(place_of(source)).s);
    }

    const char *value = getenv(place_of(source));
    if (!value)
        return error_set(err, ERROR_USAGE, "the variable that it names is not set") ||
               error_help(err, "export it, and write its name after env: with no $");
    if (strlen(value) > max)
        return error_set(err, ERROR_USAGE, "%s is longer than %zu bytes", text_printable(source).s,
                         max);
    buffer_append_text(content, value);
    return true;
}

static bool check_readable(struct arena *arena, const char *path, struct error *err)
{
    struct reserved_places own;

    return reserved_find_own(arena, &own, err) &&
           reserved_check_readable(&own, path, reserved_resolve(arena, path), err);
}

/* The line end that an editor or `echo` adds to a file is no part of the value. */
bool value_source_read_variable(struct arena *arena, const char *source, const char **value_out,
                                struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};
    struct text_file file;

    if (!value_source_read(source, VARIABLE_MAX, &content, err))
        return false;
    if (!is_file(source)) {
        *value_out = arena_copy(arena, buffer_text(&content), content.size);
        return true;
    }
    if (!check_readable(arena, place_of(source), err))
        return false;
    if (!text_file_decode(arena, buffer_bytes(&content), &file, err))
        return error_wrap(err, "%s", text_printable(place_of(source)).s);

    char *value = arena_copy(arena, file.text.data, file.text.size);
    if (text_ends_with(value, "\n"))
        value[file.text.size - (text_ends_with(value, "\r\n") ? 2 : 1)] = '\0';
    *value_out = value;
    return true;
}
