/* The settings files of pip and npm. */
#include "builder/fetch/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"

#define SETTINGS_SIZE_MAX (256 * KIB) /* real files have a few lines, or a certificate */

static const char *bare(struct arena *arena, const char *start, const char *end)
{
    static const char around[] = " \t\"'";

    while (start < end && strchr(around, *start))
        start++;
    while (start < end && strchr(around, end[-1]))
        end--;
    return arena_copy(arena, start, (size_t)(end - start));
}

void settings_parse(struct arena *arena, const char *text, struct map *settings)
{
    struct strings lines = strings_split(arena, text, "\r\n");
    AUTO_BUFFER struct buffer value = {0};
    const char *section = NULL, *key = NULL;

    *list_push(arena, &lines) = "[]"; /* ends the last value */
    LIST_EACH (each, &lines) {
        const char *line = *each + strspn(*each, " \t"), *end = line + strlen(line);
        const char *equals = strchr(line, '=');
        if (!*line || *line == '#' || *line == ';')
            continue;
        if (key && section && line != *each) {
            buffer_printf(&value, " %s", bare(arena, line, end));
            continue;
        }
        if (key)
            map_put(arena, settings, key, bare(arena, value.data, value.data + value.size));
        key = NULL;
        if (*line == '[') {
            section = bare(arena, line + 1, line + strcspn(line, "]"));
        } else if (equals) {
            key = bare(arena, line, equals);
            key = section ? arena_printf(arena, "%.64s.%s", section, key) : key;
            buffer_clear(&value);
            buffer_printf(&value, " %s", equals + 1);
        }
    }
}

void settings_load(struct arena *arena, const char *path, struct map *settings)
{
    struct text_file file;
    struct error err;
    struct bytes bytes;

    if (!path || !file_read(arena, path, SETTINGS_SIZE_MAX, &bytes, &err))
        return;
    if (text_file_decode(arena, bytes, &file, &err))
        settings_parse(arena, file.text.data, settings);
    else
        message_warning("%s is not read: %s; %s", text_printable(path).s, err.message, err.help);
}

const char *settings_variable(const char *name)
{
    const char *value = getenv(name);

    return value && value[0] ? value : NULL;
}

const char *settings_path(struct arena *arena, const char *variable, const char *name)
{
    const char *folder = settings_variable(variable);

    return folder ? path_join(arena, folder, name) : NULL;
}

const char *settings_ask(struct arena *arena, const char *const *arguments)
{
    struct process_output output;
    struct error ignored;

    if (!process_capture(arena, arguments, bytes_of_text(""), SETTINGS_SIZE_MAX, &output,
                         &ignored) ||
        output.status != 0)
        return "";
    return arena_copy(arena, output.out.data, output.out.size);
}
