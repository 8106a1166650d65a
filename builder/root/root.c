/* The order in which a root is put together. */
#include "builder/root/root.h"

#include "base/message.h"
#include "builder/root/assembly.h"
#include "builder/root/loader_cache.h"

bool assembly_tolerates(const struct assembly *assembly, const struct error *err)
{
    if (assembly->build->is_rebuild)
        return true;
    if (lock_rules(assembly->build->lock)->refuses_doubtful_roots)
        return false;
    message_warning("%s\n%s", err->message, err->help);
    return true;
}

static bool gather(struct assembly *assembly, struct error *err)
{
    if (!sources_lay(assembly, err) || !steps_lay(assembly, err) ||
        !overrides_check(assembly, err) || !census_read_licences(assembly, err))
        return false;
    remove_documentation(assembly);
    if (!lock_rules(assembly->build->lock)->completes_the_installation)
        return system_files_add(assembly, err);
    return installation_complete(assembly, err) && system_files_add(assembly, err) &&
           environment_provide(assembly, err);
}

/*
 * Bytecode is compiled before `remove` applies, so that images share it. What is derived from the
 * remaining files comes after, and `remove` may name that too.
 */
static bool cut_and_derive(struct assembly *assembly, struct error *err)
{
    struct bytecode compiled = {0};
    struct map used = {0};

    return bytecode_compile(assembly, &compiled, err) && remove_named(assembly, &used, err) &&
           bytecode_lay(assembly, &compiled, err) && loader_cache_add(assembly->tree, err) &&
           remove_named(assembly, &used, err) && remove_check_unused(assembly, &used, err);
}

bool root_assemble(struct build *build, const struct root_sources *sources, struct root *root_out,
                   struct error *err)
{
    *root_out = (struct root){.tree = tree_new(build->arena)};
    struct assembly assembly = {.build = build,
                                .sources = sources,
                                .root = root_out,
                                .arena = build->arena,
                                .spec = build->spec,
                                .tree = root_out->tree};

    root_out->tree->top->origin = origin_new(build->arena, ORIGIN_GENERATED, "root");
    if (!gather(&assembly, err) || !cut_and_derive(&assembly, err) || !mounts_add(&assembly, err) ||
        !allow_enforce(&assembly, err) || !census_take(&assembly, err))
        return false;
    mounts_open_writable(&assembly);
    return sources_check_stubs(&assembly, err) && command_confirm(&assembly, err);
}
