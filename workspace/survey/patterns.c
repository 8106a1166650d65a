/* Reads the lines of a .gitignore as git does. */
#include "workspace/survey/patterns.h"

/* Without its carriage return, and without the spaces at its end that no backslash keeps. */
static size_t trim(const char *line, size_t size)
{
    size_t length = 0;

    size -= size > 0 && line[size - 1] == '\r';
    for (size_t i = 0; i < size; i++) {
        if (line[i] == '\\' && i + 1 < size)
            length = ++i + 1;
        else if (line[i] != ' ')
            length = i + 1;
    }
    return length;
}

static void append_pattern(struct buffer *rules, const char *line, size_t size)
{
    int flags = *line == '!' ? IGNORE_TAKES_BACK : 0;
    size_t start = *line == '!', end = trim(line, size);

    if (end > start && line[end - 1] == '/') {
        flags |= IGNORE_FOLDERS_ONLY;
        end--;
    }
    if (end > start && memchr(line + start, '/', end - start))
        flags |= IGNORE_ANCHORED;
    start += line[start] == '/';
    if (end > start)
        buffer_printf(rules, "%d%.*s\n", flags, (int)(end - start), line + start);
}

void patterns_append(struct buffer *rules, enum ignore_section kind, const char *folder,
                     const char *text)
{
    if (!*text && kind == IGNORE_MORE)
        return;
    buffer_printf(rules, "%c%s%s%c", kind, folder, *folder ? "/" : "", '\0');
    for (size_t size = 0; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        if (*text != '#')
            append_pattern(rules, text, size);
    }
    buffer_append(rules, "", 1);
}
