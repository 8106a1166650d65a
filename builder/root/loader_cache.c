/* Writing /etc/ld.so.cache in the format of glibc 2.2 and later: a header, entries, then text. */
#include "builder/root/loader_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "builder/root/loader.h"

#define FLAGS_X86_64_LIBC6 0x0303
#define FLAG_LITTLE_ENDIAN 2

struct cache_header {
    char magic[20];
    uint32_t entry_count, text_size, flags, unused[4];
};

struct loader_cache_entry {
    uint32_t flags, name_offset, path_offset, unused[3];
};

struct loader_cache_library {
    const char *name, *path;
};

struct index {
    struct LIST_OF(struct loader_cache_library) libraries;
    struct map by_name;
    bool is_all_from_base;
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* The loader searches by halves, in descending order, with runs of digits compared as numbers. */
static int compare_libraries(const void *first, const void *second)
{
    const char *a = ((const struct loader_cache_library *)second)->name;
    const char *b = ((const struct loader_cache_library *)first)->name;

    while (*a && *b) {
        char *a_end = NULL, *b_end = NULL;

        if (is_digit(*a) != is_digit(*b))
            return is_digit(*a) ? 1 : -1;
        if (!is_digit(*a) && *a != *b)
            break;
        if (!is_digit(*a)) {
            a++, b++;
            continue;
        }
        unsigned long a_number = strtoul(a, &a_end, 10), b_number = strtoul(b, &b_end, 10);
        if (a_number != b_number)
            return a_number > b_number ? 1 : -1;
        a = a_end, b = b_end;
    }

    /* Names that differ only in leading zeros still need one order, whatever qsort() does. */
    return *a != *b ? *a - *b
                    : strcmp(((const struct loader_cache_library *)first)->name,
                             ((const struct loader_cache_library *)second)->name);
}

static void add_library(struct arena *arena, struct index *index, const char *name,
                        const char *path)
{
    if (!map_put(arena, &index->by_name, name, path))
        *list_push(arena, &index->libraries) = (struct loader_cache_library){name, path};
}

static bool consider(const struct tree *tree, const struct node *entry, struct index *index,
                     struct error *err)
{
    const struct node *file = tree_resolve(tree, entry->path);
    struct elf elf;

    if (!strstr(entry->name, ".so") || !file || file->type != NODE_FILE)
        return true;
    if (!elf_read(tree->arena, file, &elf, err))
        return false;
    if (!elf.is_shared)
        return true;

    /* Where the link that bears its soname is missing, ldconfig would make one. */
    const char *name = elf.soname && !strchr(elf.soname, '/') ? elf.soname : entry->name;
    const char *by_soname = tree_join(tree->arena, entry->parent->path, name);
    add_library(tree->arena, index, name, tree_resolve(tree, by_soname) ? by_soname : entry->path);
    if (text_ends_with(entry->name, ".so"))
        add_library(tree->arena, index, entry->name, entry->path);
    index->is_all_from_base &= entry->origin && entry->origin->kind == ORIGIN_BASE;
    return true;
}

static struct bytes serialize(struct arena *arena, const struct index *index)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct cache_header header = {.entry_count = (uint32_t)index->libraries.count,
                                  .flags = FLAG_LITTLE_ENDIAN};
    size_t text_start = sizeof header + index->libraries.count * sizeof(struct loader_cache_entry);

    buffer_append(&out, &header, sizeof header);
    LIST_EACH (library, &index->libraries) {
        struct loader_cache_entry entry = {.flags = FLAGS_X86_64_LIBC6};

        entry.name_offset = (uint32_t)(text_start + text.size);
        buffer_append(&text, library->name, strlen(library->name) + 1);
        entry.path_offset = (uint32_t)(text_start + text.size);
        buffer_append(&text, library->path, strlen(library->path) + 1);
        buffer_append(&out, &entry, sizeof entry);
    }
    buffer_append(&out, text.data, text.size);
    memcpy(header.magic, "glibc-ld.so.cache1.1", sizeof header.magic);
    header.text_size = (uint32_t)text.size;
    memcpy(out.data, &header, sizeof header);
    return (struct bytes){arena_copy(arena, out.data, out.size), out.size};
}

bool loader_cache_add(struct tree *tree, struct error *err)
{
    struct index index = {.is_all_from_base = true};
    struct strings folders = {0};

    if (!tree_resolve(tree, "/lib64/ld-linux-x86-64.so.2"))
        return true;
    if (!loader_folders(tree, &folders, err))
        return false;
    LIST_EACH (folder, &folders)
        for (struct node *entry = node_children(tree_find(tree, *folder)); entry;
             entry = entry->next)
            if (!consider(tree, entry, &index, err))
                return false;
    if (index.is_all_from_base && tree_resolve(tree, "/etc/ld.so.cache"))
        return true;

    list_sort(&index.libraries, compare_libraries);
    struct node file = node_file(serialize(tree->arena, &index), 0644,
                                 origin_new(tree->arena, ORIGIN_GENERATED, "library index"));
    return tree_add(tree, "/etc/ld.so.cache", &file, TREE_RANKED | TREE_FOLLOW, err);
}
