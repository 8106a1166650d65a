/* Python's bytecode, which a read-only root can't cache for itself. */
#include <string.h>

#include "base/text.h"
#include "builder/root/assembly.h"
#include "builder/root/loader.h"

#define CACHE_FOLDER "/__pycache__/"

/* The most by which a file's size is rounded up when the step unpacks it. */
#define PAGE_SIZE_IN_MEMORY 4096

/* Sources are compiled in groups that change at different rates, so that each is cached apart. */
enum bytecode_group { GROUP_STANDARD, GROUP_LIBRARIES, GROUP_APPLICATION, GROUP_COUNT };

struct python {
    const struct node *program, *library; /* /usr/bin/python3.N and /usr/lib/python3.N */
    struct linkage linkage;
    bool is_foreign; /* it does not start as Debian's packages alone would have it */
};

/* Debian's default Python 3, or failing that any that a package brought. */
static bool find_python(const struct tree *tree, struct python *python)
{
    const struct node *programs = tree_resolve(tree, "/usr/bin");
    const struct node *preferred = tree_resolve(tree, "/usr/bin/python3");

    for (struct node *node = programs ? node_children(programs) : NULL; node; node = node->next) {
        if (!text_starts_with(node->name, "python3.") || node->origin->kind != ORIGIN_PACKAGE)
            continue;
        const struct node *library =
            tree_resolve(tree, tree_join(tree->arena, "/usr/lib", node->name));
        if (library && (!python->program || node == preferred))
            *python = (struct python){.program = node, .library = library};
    }
    return python->program != NULL;
}

static bool is_beneath(const struct node *node, const struct node *folder)
{
    while (node && node != folder)
        node = node->parent;
    return node != NULL;
}

/* GROUP_COUNT for what is not compiled. The script that the command names is never cached. */
static enum bytecode_group group_of(const struct assembly *assembly, const struct python *python,
                                    const struct node *node)
{
    enum origin_kind kind = node->origin->kind;

    if (node->type != NODE_FILE || !text_ends_with(node->name, ".py") || kind == ORIGIN_BASE ||
        kind == ORIGIN_NPM || strings_contain(&assembly->root->command, node->path))
        return GROUP_COUNT;
    if (kind == ORIGIN_PACKAGE && is_beneath(node, python->library))
        return GROUP_STANDARD;
    if (kind == ORIGIN_PACKAGE) /* the rest are scripts, such as plugins for gdb */
        return strstr(node->path, "/dist-packages/") ? GROUP_LIBRARIES : GROUP_COUNT;
    return kind == ORIGIN_PIP ? GROUP_LIBRARIES : GROUP_APPLICATION;
}

/* Just enough of the root's own Python to compile: the program, its libraries and the codecs. */
static bool add_runtime(const struct tree *root, const struct python *python, struct tree *stage,
                        struct error *err)
{
    static const char *const parts[] = {"encodings", "os.py"};
    struct arena *arena = stage->arena;
    const char *library = tree_join(arena, "/python/lib", python->program->name);

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct node *part =
            tree_resolve(root, tree_join(arena, python->library->path, parts[i]));
        if (part && !tree_graft(stage, tree_join(arena, library, parts[i]), part, NULL, 0, err))
            return false;
    }
    LIST_EACH (path, &python->linkage.found)
        if (!tree_add(stage, tree_join(arena, "/python/lib", strrchr(*path, '/') + 1),
                      tree_resolve(root, *path), TREE_KEEP, err))
            return false;
    return tree_add(stage, "/python/bin/python3", python->program, 0, err);
}

/*
 * The spec can put its own files in the place of those that Python starts from, or links that lead
 * to other programs. So the runtime is taken a second time, from the packages' files alone.
 */
static bool judge_runtime(const struct tree *root, struct python *python, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct tree *packaged = tree_new(&arena), *used = tree_new(&arena), *plain = tree_new(&arena);
    struct python own = {0};
    struct error lacking;

    TREE_EACH (node, root->top)
        if ((node->origin->kind == ORIGIN_PACKAGE ||
             (node->origin->kind == ORIGIN_GENERATED && node->type == NODE_LINK)) &&
            !tree_add(packaged, node->path, node, 0, err))
            return false;
    if (!add_runtime(root, python, used, err))
        return false;
    python->is_foreign = !find_python(packaged, &own) ||
                         !loader_link(packaged, own.program, NULL, &own.linkage, &lacking) ||
                         !add_runtime(packaged, &own, plain, &lacking);

    struct digest found = tree_digest(used->top), expected = tree_digest(plain->top);
    python->is_foreign |= !digest_equal(&found, &expected);
    return true;
}

static bool compile_group(struct assembly *assembly, const struct python *python,
                          enum bytecode_group group, struct bytecode *compiled, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct tree *stage = tree_new(&scratch);
    struct step step = {.name = "bytecode",
                        .title = "compiling Python's bytecode",
                        .toolchain = TOOLS_SET,
                        .script = "steps/bytecode.sh"};

    TREE_EACH (node, assembly->tree->top)
        if (group_of(assembly, python, node) == group &&
            !tree_add(stage, tree_join(&scratch, "/sources", node->path), node, 0, err))
            return false;
    if (stage->count == 0)
        return true;
    if (!add_runtime(assembly->tree, python, stage, err))
        return false;
    *list_push(&scratch, &step.kit_files) = "steps/bytecode.py";
    step.is_foreign = python->is_foreign;
    step.feed = disk_feed(stage);
    TREE_EACH (node, stage->top)
        step.work_size += node->size + PAGE_SIZE_IN_MEMORY;
    return step_run_for_tree(assembly->build, &step, list_push(assembly->arena, compiled), err);
}

bool bytecode_compile(struct assembly *assembly, struct bytecode *compiled, struct error *err)
{
    struct python python = {0};

    if (!find_python(assembly->tree, &python))
        return true;
    if (!loader_link(assembly->tree, python.program, NULL, &python.linkage, err) ||
        !judge_runtime(assembly->tree, &python, err))
        return false;
    for (enum bytecode_group group = 0; group < GROUP_COUNT; group++)
        if (!compile_group(assembly, &python, group, compiled, err))
            return false;
    return true;
}

/* Whether TREE still has A/NAME.py, for A/__pycache__/NAME.cpython-313.pyc. */
static bool has_source(const struct tree *tree, const struct node *file)
{
    AUTO_BUFFER struct buffer source = {0};
    const char *tag = memrchr(file->name, '.', strlen(file->name) - strlen(".pyc"));

    buffer_append(&source, file->path, (size_t)(file->name - file->path) - strlen(CACHE_FOLDER));
    buffer_printf(&source, "/%.*s.py", tag ? (int)(tag - file->name) : 0, file->name);
    return tree_find(tree, buffer_text(&source)) != NULL;
}

bool bytecode_lay(struct assembly *assembly, const struct bytecode *compiled, struct error *err)
{
    const struct origin *origin = origin_new(assembly->arena, ORIGIN_GENERATED, "bytecode");

    LIST_EACH (group, compiled) {
        TREE_EACH (node, (*group)->top) {
            node->origin = origin;
            if (text_equal(node->parent->name, "__pycache__") &&
                text_ends_with(node->name, ".pyc") && has_source(assembly->tree, node) &&
                !tree_add(assembly->tree, node->path, node, TREE_REPLACE, err))
                return false;
        }
    }
    return true;
}
