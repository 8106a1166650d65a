/* Writes the lines of a .gitignore as rules for guest/ignore.h. */
#include "workspace/survey/patterns.h"

#include "base/gitignore.h"

static void append_pattern(struct buffer *rules, struct gitignore_line line)
{
    int flags = (line.takes_back ? IGNORE_TAKES_BACK : 0) |
                (line.is_for_folders ? IGNORE_FOLDERS_ONLY : 0) |
                (line.is_anchored ? IGNORE_ANCHORED : 0);
    size_t start = line.is_anchored && *line.pattern.data == '/';

    if (line.pattern.size > start)
        buffer_printf(rules, "%d%.*s\n", flags, (int)(line.pattern.size - start),
                      line.pattern.data + start);
}

void patterns_append(struct buffer *rules, enum ignore_section kind, const char *folder,
                     const char *text)
{
    if (!*text && kind == IGNORE_MORE)
        return;
    buffer_printf(rules, "%c%s%s%c", kind, folder, *folder ? "/" : "", '\0');
    for (size_t size = 0; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        append_pattern(rules, gitignore_read_line((struct bytes){text, size}));
    }
    buffer_append(rules, "", 1);
}
