/* Which parts of a root a sample run never touched, as few and as large as they come. */
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/root/elf.h"
#include "builder/tree/content.h"
#include "builder/trim/proposal.h"
#include "spec/project/glob.h"

#define LINKS_MAX 40       /* as in Linux */
#define FIRST_LINE_MAX 256 /* as much of a script as Linux reads */

/* What one folder holds with one ending, such as .so. One line can take all of it. */
struct kind {
    struct trim_removal all;
    size_t count;
    bool is_kept, was_proposed;
};

struct sorting {
    struct arena *arena;
    const struct tree *root;
    struct map kept;          /* by path; whatever is above a kept node is kept too */
    struct map busy;          /* the folders in which something is kept */
    struct map bytecode_size; /* by the path of a Python source */
    struct map kinds;         /* each struct kind, by its pattern */
    struct strings pending;   /* paths that are still to be followed */
};

/* The kernel opens a program's loader, or a script's interpreter, without a system call. */
static bool follow_interpreter(struct sorting *sorting, const struct node *file, struct error *err)
{
    char line[FIRST_LINE_MAX + 1] = "";
    struct elf elf;

    if (file->type != NODE_FILE || !(file->mode & 0111))
        return true;
    if (!elf_read(sorting->arena, file, &elf, err) ||
        !content_read_at(file, line, SMALLER(file->size, FIRST_LINE_MAX), 0, err))
        return false;
    if (text_starts_with(line, "#!")) {
        const char *start = line + 2 + strspn(line + 2, " \t");
        elf.interpreter = arena_copy(sorting->arena, start, strcspn(start, " \t\n"));
    }
    if (elf.interpreter)
        *list_push(sorting->arena, &sorting->pending) = elf.interpreter;
    return true;
}

/* Keeps each folder and link that opening PATH goes through, and what it ends at. */
static bool follow(struct sorting *sorting, const char *path, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct node *at = sorting->root->top;

    for (unsigned links = 0; links <= LINKS_MAX && at->type == NODE_FOLDER && *path;) {
        const char *name = arena_copy(&scratch, path, strcspn(path, "/"));

        path += strlen(name) + strspn(path + strlen(name), "/");
        if (text_equal(name, "..") && at->parent)
            at = at->parent;
        if (!*name || text_equal(name, ".") || text_equal(name, ".."))
            continue;

        const struct node *next = tree_find(sorting->root, tree_join(&scratch, at->path, name));
        if (!next)
            break;
        map_put(sorting->arena, &sorting->busy, at->path, at);
        if (!map_put(sorting->arena, &sorting->kept, next->path, next) &&
            !follow_interpreter(sorting, next, err))
            return false;
        if (next->type == NODE_LINK) {
            links++;
            path = arena_printf(&scratch, "%s/%s", next->target, path);
            next = path[0] == '/' ? sorting->root->top : at;
        }
        at = next;
    }
    return true;
}

static bool is_bytecode(const struct node *node)
{
    return node->origin && node->origin->kind == ORIGIN_GENERATED &&
           text_equal(node->origin->name, "bytecode");
}

/* Licences, the data that hutch made for the root's own sake, and what the user named. */
static bool stays_unused(const struct node *node, const struct strings *keep)
{
    if (node->type == NODE_FILE && node->origin && !is_bytecode(node) &&
        ((node->origin->kind == ORIGIN_GENERATED && !(node->mode & 0111)) ||
         text_equal(node->name, "copyright")))
        return true;
    for (; node->parent; node = node->parent)
        LIST_EACH (pattern, keep)
            if (glob_matches(*pattern, node->path))
                return true;
    return false;
}

/*
 * A/__pycache__/NAME.TAG.pyc is only made while A/NAME.py is there, so it counts as part of that.
 */
static void note_bytecode(struct sorting *sorting, const struct node *file)
{
    const char *stem = arena_copy(sorting->arena, file->name, strcspn(file->name, "."));
    const char *source = tree_join(sorting->arena, file->parent->parent->path,
                                   arena_printf(sorting->arena, "%s.py", stem));

    map_put(sorting->arena, &sorting->bytecode_size, source, &file->size);
}

static uint64_t size_beneath(const struct node *folder)
{
    uint64_t size = 0;

    TREE_EACH (node, folder)
        size += node->type == NODE_FILE ? node->size : 0;
    return size;
}

static uint64_t size_saved(const struct sorting *sorting, const struct node *node)
{
    const uint64_t *bytecode = map_get(&sorting->bytecode_size, node->path);

    if (node->type == NODE_FILE)
        return node->size + (bytecode ? *bytecode : 0);
    return node->type == NODE_FOLDER ? size_beneath(node) : 0;
}

/* The pattern that takes NODE away, or empties it; NULL if it stays, or goes with its parent. */
static const char *pattern_for(const struct sorting *sorting, const struct node *node)
{
    const struct node *parent = node->parent;

    /* A spec is UTF-8, so it can't name every file. */
    if (is_bytecode(node) || text_valid_length(node->path, strlen(node->path)) < strlen(node->path))
        return NULL;
    if (!map_get(&sorting->kept, node->path))
        return parent->parent && !map_get(&sorting->busy, parent->path)
                   ? NULL
                   : glob_escape(sorting->arena, node->path);
    if (node->type == NODE_FOLDER && !map_get(&sorting->busy, node->path))
        return arena_printf(sorting->arena, "%s/*", glob_escape(sorting->arena, node->path));
    return NULL;
}

/* NULL for a name without an ending. */
static struct kind *kind_of(struct sorting *sorting, const struct node *node)
{
    const char *ending = strrchr(node->name, '.');

    if (!ending)
        return NULL;

    const char *pattern =
        tree_join(sorting->arena, glob_escape(sorting->arena, node->parent->path),
                  arena_printf(sorting->arena, "*%s", glob_escape(sorting->arena, ending)));
    struct kind *kind = map_get(&sorting->kinds, pattern);
    if (!kind) {
        kind = arena_new(sorting->arena, struct kind);
        kind->all.pattern = pattern;
        map_put(sorting->arena, &sorting->kinds, pattern, kind);
    }
    return kind;
}

static void tally_kinds(struct sorting *sorting)
{
    TREE_EACH (node, sorting->root->top) {
        struct kind *kind =
            map_get(&sorting->busy, node->parent->path) ? kind_of(sorting, node) : NULL;

        if (!kind)
            continue;
        kind->count++;
        kind->is_kept |= map_get(&sorting->kept, node->path) != NULL;
        kind->all.size += size_saved(sorting, node);
    }
}

/* The line that NODE calls for. Its size is 0 if there is none. */
static struct trim_removal removal_for(struct sorting *sorting, const struct node *node)
{
    const char *pattern = pattern_for(sorting, node);
    struct kind *kind = pattern ? kind_of(sorting, node) : NULL;

    if (!kind || kind->is_kept || kind->count < 2)
        return (struct trim_removal){pattern, pattern ? size_saved(sorting, node) : 0};
    if (kind->was_proposed)
        return (struct trim_removal){0};
    kind->was_proposed = true;
    return kind->all;
}

/* Adds the files at or beneath NODE to SIZES: local ones by their entry, and the rest last. */
static void tally_origins(const struct spec_files *files, const struct node *node, uint64_t *sizes)
{
    size_t entry = 0;

    for (const struct node *child = node_children(node); child; child = child->next)
        tally_origins(files, child, sizes);
    if (node->type == NODE_FOLDER || is_bytecode(node))
        return;
    while (entry < files->count && !(node->origin && node->origin->kind == ORIGIN_LOCAL &&
                                     node->origin->name == files->items[entry].from))
        entry++;
    sizes[entry] += LARGER(node->size, 1);
}

/* REMOVAL, which NODE called for, becomes an exclusion for each entry whose files it reaches. */
static void propose(const struct sorting *sorting, const struct spec_files *files,
                    const struct node *node, struct trim_removal removal, struct proposal *proposal)
{
    AUTO_ARENA struct arena scratch = {0};
    uint64_t *sizes = arena_array(&scratch, files->count + 1, sizeof *sizes);
    bool is_of_kind = text_starts_with(tree_last_name(removal.pattern), "*.");

    for (const struct node *each = node; each; each = is_of_kind ? each->next : NULL)
        if (each == node || glob_matches(removal.pattern, each->path))
            tally_origins(files, each, sizes);
    proposal->removed_size += removal.size;
    for (size_t i = 0; i < files->count; i++) {
        const struct node *top = sizes[i] ? tree_resolve(sorting->root, files->items[i].to) : NULL;
        const char *prefix = top && top->parent ? glob_escape(&scratch, top->path) : "";

        if (!top || !path_is_within(removal.pattern, *prefix ? prefix : "/"))
            continue;
        uint64_t size = sizes[files->count] ? SMALLER(sizes[i], removal.size) : removal.size;
        *list_push(sorting->arena, &proposal->exclusions.items[i]) =
            (struct trim_removal){removal.pattern + strlen(prefix), size};
        removal.size -= size;
    }
    if (sizes[files->count] > 0)
        *list_push(sorting->arena, &proposal->removals) = removal;
}

bool propose_removals(struct arena *arena, const struct tree *root, const struct spec_files *files,
                      const struct observation *seen, const struct trim_options *options,
                      struct proposal *proposal, struct error *err)
{
    struct sorting sorting = {.arena = arena, .root = root};

    LIST_EACH (path, &seen->paths)
        *list_push(arena, &sorting.pending) = *path;

    /* What a local entry's `to` names goes only with the entry, which is its author's to drop. */
    LIST_EACH (file, files) {
        *list_push(arena, &proposal->exclusions) = (struct removals){0};
        if (file->source == SOURCE_LOCAL)
            *list_push(arena, &sorting.pending) = file->to;
    }
    TREE_EACH (node, root->top) {
        if (stays_unused(node, &options->keep))
            *list_push(arena, &sorting.pending) = node->path;
        if (node->type == NODE_FILE && is_bytecode(node))
            note_bytecode(&sorting, node);
    }
    while (sorting.pending.count > 0)
        if (!follow(&sorting, sorting.pending.items[--sorting.pending.count], err))
            return false;

    proposal->root_size = size_beneath(root->top);
    tally_kinds(&sorting);
    TREE_EACH (node, root->top) {
        struct trim_removal removal = removal_for(&sorting, node);

        if (removal.size > 0 && removal.size >= options->smallest)
            propose(&sorting, files, node, removal, proposal);
    }
    return true;
}
