/* The other paths under which mounts show a reserved place, or a part of one. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/disks/reserved.h"

/* Room for Linux's most, 100,000 mounts. */
#define MOUNTS_SIZE_MAX (64 * MIB)

/* ROOT is the path, within the file system on DEVICE, that shows at POINT. */
struct host_mount {
    const char *device, *root, *point;
};

struct host_mounts LIST_OF(struct host_mount);

/* The kernel writes a space as \040. */
static const char *unescape(struct arena *arena, const char *text)
{
    char *plain = arena_text(arena, text), *end = plain;

    for (; *text; text++) {
        bool is_escape = *text == '\\' && strspn(text + 1, "01234567") >= 3;

        *end++ = (char)(is_escape ? strtol(arena_copy(arena, text + 1, 3), NULL, 8) : *text);
        text += is_escape ? 3 : 0;
    }
    *end = '\0';
    return plain;
}

static bool read_mounts(struct arena *arena, struct host_mounts *mounts, struct error *err)
{
    struct bytes text;

    if (!file_read(arena, "/proc/self/mountinfo", MOUNTS_SIZE_MAX, &text, err))
        return false;

    struct strings lines = strings_split(arena, text.data, "\n");
    LIST_EACH (line, &lines) {
        struct strings fields = strings_split(arena, *line, " ");

        if (fields.count > 4)
            *list_push(arena, mounts) =
                (struct host_mount){fields.items[2], unescape(arena, fields.items[3]),
                                    unescape(arena, fields.items[4])};
    }
    return true;
}

/* PATH, which lies within FROM, as it is when that is at TO. */
static const char *move(struct arena *arena, const char *path, const char *from, const char *to)
{
    const char *rest = path + strlen(from);

    rest += *rest == '/';
    return *rest ? path_join(arena, to, rest) : to;
}

static const struct host_mount *mount_of(const struct host_mounts *mounts, const char *path)
{
    const struct host_mount *found = NULL;

    LIST_EACH (mount, mounts)
        if (path_is_within(path, mount->point) &&
            (!found || strlen(mount->point) >= strlen(found->point)))
            found = mount;
    return found;
}

static void add_aliases(struct arena *arena, const struct host_mounts *mounts,
                        struct reserved_place place, struct reserved_places *places)
{
    const struct host_mount *own = mount_of(mounts, place.path);
    const char *inner = own ? move(arena, place.path, own->point, own->root) : NULL;

    LIST_EACH (other, mounts) {
        struct reserved_place alias = place;
        struct stat status = {0};

        if (!own || other == own || !text_equal(other->device, own->device))
            continue;
        if (path_is_within(inner, other->root))
            alias.path = move(arena, inner, other->root, other->point);
        else if (place.kind != RESERVED_STEP && path_is_within(other->root, inner))
            alias.path = other->point;
        else
            continue;
        /* A further mount may hide it. */
        if (mount_of(mounts, alias.path) != other)
            continue;
        lstat(alias.path, &status);
        alias.device = status.st_dev;
        alias.inode = status.st_ino;
        *list_push(arena, places) = alias;
    }
}

bool reserved_add_aliases(struct arena *arena, struct reserved_places *places, struct error *err)
{
    struct host_mounts mounts = {0};

    if (!read_mounts(arena, &mounts, err))
        return false;
    for (size_t i = 0, count = places->count; i < count; i++)
        add_aliases(arena, &mounts, places->items[i], places);
    return true;
}
