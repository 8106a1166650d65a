/* The kernel's small text files, in /proc and /sys. */
#include "base/setting.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

/* A few pages at most. */
#define SETTING_SIZE_MAX MIB

const char *setting_read(struct arena *arena, const char *path)
{
    struct error ignored;
    struct bytes text;

    if (!file_read(arena, path, SETTING_SIZE_MAX, &text, &ignored))
        return "";
    return arena_copy(arena, text.data, text.size - (text_ends_with(text.data, "\n") ? 1 : 0));
}

bool setting_write(const char *path, const char *value, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "can't open %s", text_printable(path).s);
    return fd_write(fd, value, strlen(value), err) || error_wrap(err, "%s", text_printable(path).s);
}
