/* Takes a line of a .gitignore apart. */
#include "base/gitignore.h"

#include <string.h>

/* Without its carriage return, and without the spaces at its end that no backslash keeps. */
static size_t trimmed_size(struct bytes line)
{
    size_t end = line.size - (line.data[line.size - 1] == '\r'), size = 0;

    for (size_t i = 0; i < end; i++) {
        if (line.data[i] == '\\' && i + 1 < end)
            size = ++i + 1;
        else if (line.data[i] != ' ')
            size = i + 1;
    }
    return size;
}

struct gitignore_line gitignore_read_line(struct bytes line)
{
    if (line.size == 0 || *line.data == '#')
        return (struct gitignore_line){0};

    bool takes_back = *line.data == '!';
    struct bytes pattern = {line.data + takes_back, trimmed_size(line) - takes_back};
    bool is_for_folders = pattern.size > 0 && pattern.data[pattern.size - 1] == '/';

    pattern.size -= is_for_folders;
    return (struct gitignore_line){pattern, takes_back, is_for_folders,
                                   memchr(pattern.data, '/', pattern.size) != NULL};
}
