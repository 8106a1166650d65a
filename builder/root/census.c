/* The last look at every file: its mode is settled, and what the inventory needs is noted. */
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/text.h"
#include "builder/local/naming.h"
#include "builder/root/assembly.h"
#include "builder/root/elf.h"
#include "builder/tree/content.h"

/* The longest copyright files in Debian are a few MiB. */
#define COPYRIGHT_SIZE_MAX (32 * MIB)

#define COMMON_LICENCES "/usr/share/common-licenses/"

/* Adds what follows each MARK in TEXT, up to one of the characters in ENDS. */
static void collect(struct arena *arena, const char *text, const char *mark, const char *ends,
                    struct strings *names)
{
    while ((text = strstr(text, mark))) {
        text += strlen(mark);
        text += strspn(text, " \t");

        size_t length = strcspn(text, ends);
        while (length > 0 && strchr(" \t.", text[length - 1]))
            length--;
        if (length > 0)
            *list_push(arena, names) = arena_copy(arena, text, length);
    }
}

static bool read_licences(struct assembly *assembly, struct root_package *package,
                          struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct node *file = tree_resolve(
        assembly->tree, arena_printf(&scratch, "/usr/share/doc/%s/copyright", package->name));
    struct bytes text = {0};

    if (!file || file->type != NODE_FILE)
        return true;
    if (!content_read(&scratch, file, COPYRIGHT_SIZE_MAX, &text, err))
        return false;

    /* A file in free form can only be searched for the licences that it points to. */
    if (text_starts_with(text.data, "Format:"))
        collect(assembly->arena, text.data, "\nLicense:", "\r\n", &package->licences);
    else
        collect(assembly->arena, text.data, COMMON_LICENCES, " \t\r\n'\"`,;)>", &package->licences);
    strings_sort_unique(&package->licences);
    return true;
}

bool census_read_licences(struct assembly *assembly, struct error *err)
{
    LIST_EACH (package, &assembly->packages) {
        struct root_package *listed = list_push(assembly->arena, &assembly->root->packages);

        listed->name = package->name;
        if (!read_licences(assembly, listed, err))
            return false;
    }
    return true;
}

struct census_need {
    const char *name, *by;
};

struct census {
    struct assembly *assembly;
    struct map library_names; /* of the files and links that could be libraries */
    struct LIST_OF(
        struct census_need) needs; /* of libraries that came without a list of dependencies */
};

static bool classify(struct census *census, const struct node *file, struct error *err)
{
    struct arena *arena = census->assembly->arena;
    struct root *root = census->assembly->root;
    struct elf elf;

    if (!(file->mode & 0111) && !strstr(file->name, ".so") && !text_ends_with(file->name, ".node"))
        return true;
    if (!elf_read(arena, file, &elf, err))
        return false;
    if (elf.is_shared)
        *list_push(arena, &root->libraries) = file->path;
    else if (file->mode & 0111)
        *list_push(arena, &root->executables) = file->path;

    if (elf.soname)
        map_put(arena, &census->library_names, elf.soname, file);
    if (elf.is_shared && origin_rank(file->origin) > origin_rank(root->tree->top->origin))
        LIST_EACH (name, &elf.needed)
            if (!strstr(*name, "musl")) /* npm packages bring a variant for each C library */
                *list_push(arena, &census->needs) = (struct census_need){*name, file->path};
    return true;
}

/* Wheels and the like load libraries while they run, which the check of the command can't see. */
static bool check_libraries(struct census *census, struct error *err)
{
    struct arena *arena = census->assembly->arena;
    struct strings absent = {0}, users = {0};

    LIST_EACH (need, &census->needs) {
        if (map_get(&census->library_names, tree_last_name(need->name)))
            continue;
        *list_push(arena, &absent) = need->name;
        *list_push(arena, &users) = need->by;
    }
    if (absent.count == 0)
        return true;
    strings_sort_unique(&absent);
    strings_sort_unique(&users);
    error_record(err, ERROR_INVALID, "libraries in the root need others that it lacks: %s\nfor %s",
                 naming_some(arena, &absent), naming_some(arena, &users));
    error_record_help(err, "add the packages that have them; or if the program never loads these, "
                           "name them in `remove`, or local ones in `exclude`");
    return assembly_tolerates(census->assembly, err);
}

bool census_take(struct assembly *assembly, struct error *err)
{
    struct census census = {.assembly = assembly};
    struct root *root = assembly->root;

    /* The disk is read-only and has one user, so only the right to run a file means anything. */
    TREE_EACH (node, assembly->tree->top) {
        if (node->type == NODE_FILE && (node->mode & (S_ISUID | S_ISGID)))
            *list_push(assembly->arena, &root->setuid_removed) = node->path;
        node->mode = node->type == NODE_LINK                            ? 0777
                     : node->type == NODE_FOLDER || (node->mode & 0111) ? 0755
                                                                        : 0644;
        if (strstr(node->name, ".so"))
            map_put(assembly->arena, &census.library_names, node->name, node);
        if (node->type == NODE_FILE && !classify(&census, node, err))
            return false;
    }
    strings_sort_unique(&root->executables);
    strings_sort_unique(&root->libraries);
    strings_sort_unique(&root->setuid_removed);
    if (root->setuid_removed.count > 0)
        message_note("removed the setuid and setgid bits of %s",
                     naming_some(assembly->arena, &root->setuid_removed));
    return check_libraries(&census, err);
}
