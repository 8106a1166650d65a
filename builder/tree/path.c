/* Paths inside a tree. */
#include <string.h>

#include "base/text.h"
#include "builder/tree/tree.h"

bool tree_clean_into(char clean[static TREE_PATH_MAX + 1], const char *path, struct error *err)
{
    size_t size = 0;

    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");

        if (length == 2 && memcmp(part, "..", 2) == 0)
            return error_set(err, ERROR_INVALID, "the path %s climbs out with \"..\"",
                             text_printable(path).s);
        if (length > TREE_NAME_MAX || size + 1 + length > TREE_PATH_MAX)
            return error_set(err, ERROR_INVALID,
                             "the path %s is too long: Linux allows %d bytes, and %d in one name",
                             text_printable(path).s, TREE_PATH_MAX, TREE_NAME_MAX);
        if (length > 1 || (length == 1 && *part != '.')) {
            clean[size++] = '/';
            memcpy(clean + size, part, length);
            size += length;
        }
        part += length;
    }
    clean[0] = '/';
    clean[LARGER(size, 1)] = '\0';
    return true;
}

bool tree_clean_path(struct arena *arena, const char *path, const char **clean_out,
                     struct error *err)
{
    char clean[TREE_PATH_MAX + 1];

    if (!tree_clean_into(clean, path, err))
        return false;
    *clean_out = arena_text(arena, clean);
    return true;
}

const char *tree_join(struct arena *arena, const char *folder, const char *name)
{
    size_t folder_length = folder[1] ? strlen(folder) : 0, name_length = strlen(name);
    char *path = arena_array(arena, folder_length + name_length + 2, 1);

    *(char *)mempcpy(path, folder, folder_length) = '/';
    memcpy(path + folder_length + 1, name, name_length + 1);
    return path;
}

const char *node_path_from(const struct node *node, const struct node *folder)
{
    return node->path + (folder->parent ? strlen(folder->path) : 0) + 1;
}

const char *tree_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
