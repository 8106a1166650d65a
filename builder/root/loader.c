/* Where the dynamic loader would find a program's libraries in a tree. */
#include "builder/root/loader.h"

#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/tree/content.h"

#define CONFIGURATION_SIZE_MAX MIB

static const char *const system_folders[] = {"/usr/local/lib",
                                             "/usr/local/lib/x86_64-linux-gnu",
                                             "/lib/x86_64-linux-gnu",
                                             "/usr/lib/x86_64-linux-gnu",
                                             "/lib64",
                                             "/usr/lib64",
                                             "/lib",
                                             "/usr/lib"};

static void add_folder(const struct tree *tree, const char *path, struct strings *folders)
{
    const struct node *folder = tree_resolve(tree, path);

    if (folder && folder->type == NODE_FOLDER && !strings_contain(folders, folder->path))
        *list_push(tree->arena, folders) = folder->path;
}

static bool read_configuration(const struct tree *tree, const char *path, struct strings *folders,
                               struct error *err)
{
    const struct node *file = tree_resolve(tree, path);
    struct bytes text = {0};

    if (!file || file->type != NODE_FILE)
        return true;
    if (!content_read(tree->arena, file, CONFIGURATION_SIZE_MAX, &text, err))
        return false;

    struct strings lines = strings_split(tree->arena, text.data, "\r\n");
    LIST_EACH (line, &lines)
        if (**line == '/')
            add_folder(tree, arena_copy(tree->arena, *line, strcspn(*line, " \t#")), folders);
    return true;
}

bool loader_folders(const struct tree *tree, struct strings *folders_out, struct error *err)
{
    const struct node *parts = tree_resolve(tree, "/etc/ld.so.conf.d");

    *folders_out = (struct strings){0};
    for (const struct node *part = parts ? node_children(parts) : NULL; part; part = part->next)
        if (text_ends_with(part->name, ".conf") &&
            !read_configuration(tree, part->path, folders_out, err))
            return false;
    if (!read_configuration(tree, "/etc/ld.so.conf", folders_out, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        add_folder(tree, system_folders[i], folders_out);
    return true;
}

/* A file whose needs are still to be followed. */
struct loader_object {
    const struct node *file;
    const char *folder;    /* what $ORIGIN means in it */
    struct strings rpaths; /* of the files that led to it, which it inherits */
};

struct linker {
    const struct tree *tree;
    const char *library_path;
    struct strings system;
    struct map loaded; /* by the name that was asked for, and by soname */
    struct LIST_OF(struct loader_object) queue;
    struct linkage *linkage;
};

static void append_path(struct arena *arena, struct strings *folders, const char *path,
                        const char *origin)
{
    struct strings parts = strings_split(arena, path ? path : "", ":");

    LIST_EACH (part, &parts) {
        size_t length = text_starts_with(*part, "$ORIGIN")     ? strlen("$ORIGIN")
                        : text_starts_with(*part, "${ORIGIN}") ? strlen("${ORIGIN}")
                                                               : 0;
        *list_push(arena, folders) =
            arena_printf(arena, "%s%s", length ? origin : "", *part + length);
    }
}

static void append_all(struct arena *arena, struct strings *folders, const struct strings *more)
{
    LIST_EACH (folder, more)
        *list_push(arena, folders) = *folder;
}

static bool load(struct linker *linker, const char *name, const struct strings *folders,
                 const struct strings *rpaths)
{
    struct arena *arena = linker->tree->arena;
    const struct strings top = {(const char *[]){"/"}, 1, 1};

    if (map_get(&linker->loaded, name))
        return true;
    LIST_EACH (folder, strchr(name, '/') ? &top : folders) {
        const char *path = path_join(arena, *folder, name);
        const struct node *file = tree_resolve(linker->tree, path);

        if (file && file->type == NODE_FILE) {
            map_put(arena, &linker->loaded, name, file);
            *list_push(arena, &linker->linkage->found) = path;
            *list_push(arena, &linker->queue) =
                (struct loader_object){file, path_parent(arena, path), *rpaths};
            return true;
        }
    }
    return false;
}

static bool follow(struct linker *linker, struct loader_object object, bool is_program,
                   struct error *err)
{
    struct arena *arena = linker->tree->arena;
    struct strings rpaths = {0}, folders = {0};
    struct linkage *linkage = linker->linkage;
    struct elf elf;

    if (!elf_read(arena, object.file, &elf, err))
        return false;
    if (elf.soname)
        map_put(arena, &linker->loaded, elf.soname, object.file);

    /* glibc does not let a library inherit a RUNPATH, but musl does; so either may be right. */
    append_path(arena, &rpaths, elf.runpath ? elf.runpath : elf.rpath, object.folder);
    append_all(arena, &rpaths, &object.rpaths);
    append_path(arena, &folders, linker->library_path, object.folder);
    append_all(arena, &folders, &rpaths);
    append_all(arena, &folders, &linker->system);

    linkage->needed_by = object.file;
    if (is_program && elf.interpreter && !load(linker, elf.interpreter, &folders, &rpaths))
        linkage->missing = elf.interpreter;
    LIST_EACH (name, &elf.needed)
        if (!linkage->missing && !load(linker, *name, &folders, &rpaths))
            linkage->missing = *name;
    return true;
}

bool loader_link(const struct tree *tree, const struct node *program, const char *library_path,
                 struct linkage *linkage_out, struct error *err)
{
    struct linker linker = {.tree = tree, .library_path = library_path, .linkage = linkage_out};

    *linkage_out = (struct linkage){0};
    if (!loader_folders(tree, &linker.system, err))
        return false;

    /* musl's loader is its C library too, and answers to that name without a file of that name. */
    map_put(tree->arena, &linker.loaded, "libc.so", program);
    *list_push(tree->arena, &linker.queue) =
        (struct loader_object){program, program->parent->path, {0}};
    for (size_t i = 0; i < linker.queue.count && !linkage_out->missing; i++)
        if (!follow(&linker, linker.queue.items[i], i == 0, err))
            return false;
    return true;
}
