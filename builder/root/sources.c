/* Laying what a spec names into its root. */
#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/inputs/inputs.h"
#include "builder/local/local.h"
#include "builder/root/assembly.h"
#include "guest/executor/calls.h"
#include "spec/project/exclusions.h"

static const struct origin *origin_of(struct arena *arena, const struct spec_file *file)
{
    switch (file->source) {
    case SOURCE_GIT:
        return origin_new(arena, ORIGIN_GIT, file->git);
    case SOURCE_URL:
        return origin_new(arena, ORIGIN_URL, file->url);
    case SOURCE_IMAGE:
        return origin_new(arena, ORIGIN_IMAGE, file->image);
    default:
        return origin_new(arena, ORIGIN_LOCAL, file->from);
    }
}

static bool find_source(const struct assembly *assembly, const struct spec_file *file,
                        const struct node **from_out, struct error *err)
{
    if (file->source != SOURCE_LOCAL)
        return inputs_entry(assembly->build, file, from_out, err);
    *from_out = local_node(assembly->sources->local, file->from);
    return *from_out || error_set(err, ERROR_MISSING, "the local files do not include %s",
                                  text_printable(file->from).s);
}

static bool lay_node(struct tree *tree, const char *path, struct node node,
                     const struct origin *origin, struct error *err)
{
    node.origin = origin;
    return tree_add(tree, path, &node, LAY_RULES, err) ||
           error_help(err, "`to` is the path that `from` gets, and not the folder that it goes in; "
                           "`exclude` leaves a path out of one source");
}

static bool lay_entry(const struct assembly *assembly, const struct spec_file *file,
                      struct tree *tree, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    AUTO_BUFFER struct buffer path = {0};
    struct exclusions *exclusions = exclusions_new(&scratch, file);
    const struct origin *origin = origin_of(assembly->arena, file);
    const struct node *from = NULL;

    if (!find_source(assembly, file, &from, err))
        return false;
    if (!lay_node(tree, file->to, *from, origin, err))
        return false;
    TREE_EACH (node, from) {
        const char *relative = node_path_from(node, from);

        if (exclusions_match(exclusions, relative) ||
            (file->source == SOURCE_LOCAL && local_leaves_out(relative)))
            continue;
        exclusions_note_taken(exclusions, relative);
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", file->to, relative);
        if (!lay_node(tree, path.data, *node, origin, err))
            return false;
    }
    /* The local files lack what is excluded, so only their scan can tell what a pattern did. */
    return file->source == SOURCE_LOCAL || assembly->build->is_rebuild ||
           exclusions_check(exclusions, err) ||
           error_wrap(err, "%s", origin_describe(assembly->arena, origin));
}

bool sources_lay_files(const struct assembly *assembly, const struct spec_files *files,
                       struct tree *tree, struct error *err)
{
    LIST_EACH (file, files)
        if (!lay_entry(assembly, file, tree, err))
            return false;
    return true;
}

static bool lay_packages(struct assembly *assembly, struct error *err)
{
    struct build *build = assembly->build;
    const struct lock_set *set = lock_find_set(build->lock, LOCK_SET_ROOT);

    if (!set)
        return true;
    LIST_EACH (member, &set->members)
        *list_push(build->arena, &assembly->packages) =
            package_in_store(build->arena, build->store, member->package);
    return debian_fetch_packages(build->store, build->lock, set, err) &&
           packages_install(assembly->tree, build->cache, &assembly->packages, err) &&
           (!lock_rules(build->lock)->completes_the_installation ||
            installation_drop_strays(assembly, err));
}

bool sources_have_package(const struct assembly *assembly, const char *name)
{
    LIST_EACH (package, &assembly->packages)
        if (text_equal(package->name, name))
            return true;
    return false;
}

const char *sources_variable(const struct root *root, const char *name)
{
    size_t length = strlen(name);

    LIST_EACH (variable, &root->env)
        if (text_starts_with(*variable, name) && (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}

void sources_settle_launch(struct assembly *assembly, const struct image_defaults *defaults)
{
    const struct spec *spec = assembly->spec;
    struct arena *arena = assembly->arena;
    struct root *root = assembly->root;

    root->command = spec->command.count > 0 ? spec->command : defaults->command;
    if (spec->executor.is_given)
        root->command = strings_split(
            arena,
            spec->executor.python.is_given ? CALLS_PROGRAM " " CALLS_WITH_PYTHON : CALLS_PROGRAM,
            " ");
    LIST_EACH (module, &spec->executor.python.preload)
        *list_push(arena, &root->command) = *module;
    root->workdir = spec->workdir ? spec->workdir : defaults->workdir ? defaults->workdir : "/";
    LIST_EACH (variable, &spec->env)
        *list_push(arena, &root->env) =
            arena_printf(arena, "%s=%s", variable->name, variable->value);

    /* Of two values in a base, the later counts. */
    for (size_t i = defaults->environment.count; i > 0; i--) {
        const char *variable = defaults->environment.items[i - 1];
        if (!sources_variable(root, arena_copy(arena, variable, strcspn(variable, "="))))
            *list_push(arena, &root->env) = variable;
    }
    strings_sort_unique(&root->env);
}

static bool lay_tree(struct assembly *assembly, const struct tree *tree, enum origin_kind kind,
                     const char *name, struct error *err)
{
    return tree_graft(assembly->tree, "/", tree->top, origin_new(assembly->arena, kind, name),
                      LAY_RULES, err);
}

static bool lay_own_files(const void *context, struct tree *tree, struct error *err)
{
    const struct assembly *assembly = context;

    return sources_lay_files(assembly, &assembly->spec->files, tree, err);
}

static bool lay_pip(struct assembly *assembly, struct error *err)
{
    struct pip_result result;

    if (!inputs_pip(assembly->build, assembly->sources->local,
                    &(struct own_files){lay_own_files, assembly}, &result, err))
        return false;
    LIST_EACH (path, &result.displaced) {
        struct node *node = tree_resolve_parent(assembly->tree, *path);
        if (node && node->origin->kind == ORIGIN_BASE)
            tree_remove(assembly->tree, node);
    }
    assembly->from_pip = result.tree;
    return lay_tree(assembly, result.tree, ORIGIN_PIP, assembly->spec->pip, err);
}

bool sources_lay(struct assembly *assembly, struct error *err)
{
    const struct spec *spec = assembly->spec;
    const struct tree *local = assembly->sources->local;
    struct image_defaults defaults = {0};
    struct tree *tree = NULL;

    if (spec->base && !(inputs_base(assembly->build, &tree, &defaults, err) &&
                        lay_tree(assembly, tree, ORIGIN_BASE, spec->base, err)))
        return false;
    sources_settle_launch(assembly, &defaults);
    if (!lay_packages(assembly, err) || !indexers_run(assembly, err))
        return false;
    if (spec->pip && !lay_pip(assembly, err))
        return false;
    if (spec->npm && !(inputs_npm(assembly->build, local, false, &tree, err) &&
                       lay_tree(assembly, tree, ORIGIN_NPM, spec->npm, err)))
        return false;
    return sources_lay_files(assembly, &spec->files, assembly->tree, err);
}

bool sources_check_stubs(const struct assembly *assembly, struct error *err)
{
    return !assembly->spec->npm || assembly->build->is_rebuild ||
           inputs_npm_check_stubs(assembly->build, assembly->sources->local, assembly->tree,
                                  command_resolve(assembly), err) ||
           assembly_tolerates(assembly, err);
}
