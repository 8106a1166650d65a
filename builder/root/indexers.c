/* Indexes that only a package's own program can write, such as the list of Graphviz's plugins. */
#include "base/text.h"
#include "builder/root/assembly.h"

/* Whether LINE is "index FOLDER PROGRAM...", and the program came from a package, and has something
 * to index. */
static bool applies(const struct tree *tree, const char *line)
{
    struct strings words = strings_split(tree->arena, line, " ");
    const struct node *kept = words.count >= 3 && text_equal(words.items[0], "index")
                                  ? tree_resolve(tree, words.items[1])
                                  : NULL;
    const struct node *program = kept ? tree_resolve(tree, words.items[2]) : NULL;

    return program && program->origin->kind == ORIGIN_PACKAGE && kept->first_child;
}

/* A package may ship an empty file where its index will be, so that dpkg removes that too. */
static void remove_placeholders(struct tree *tree, const struct tree *indexes)
{
    TREE_EACH (index, indexes->top) {
        struct node *old = tree_find(tree, index->path);
        if (old && old->type == NODE_FILE && old->size == 0 && index->size > 0)
            tree_remove(tree, old);
    }
}

bool indexers_run(struct assembly *assembly, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct tree *packaged = tree_new(&scratch), *out = NULL;
    const struct step step = {.name = "indexes",
                              .title = "indexing the packages' plugins and data",
                              .toolchain = TOOLS_SET,
                              .script = "steps/indexers.sh",
                              .files = packaged,
                              .is_foreign = true};
    struct strings lines;
    bool is_needed = false;

    if (!kit_lines(&scratch, assembly->build->kit, step.script, &lines, err))
        return false;
    LIST_EACH (line, &lines)
        is_needed |= applies(assembly->tree, *line);
    if (!is_needed)
        return true;

    TREE_EACH (node, assembly->tree->top)
        if (node->origin->kind == ORIGIN_PACKAGE && !tree_add(packaged, node->path, node, 0, err))
            return false;
    if (!step_run_for_tree(assembly->build, &step, &out, err))
        return false;
    if (lock_rules(assembly->build->lock)->completes_the_installation)
        remove_placeholders(assembly->tree, out);
    return tree_graft(assembly->tree, "/", out->top,
                      origin_new(assembly->arena, ORIGIN_GENERATED, "indexes"),
                      TREE_KEEP | TREE_FOLLOW, err);
}
