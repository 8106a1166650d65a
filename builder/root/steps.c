/* The spec's build steps, and `build --check`. */
#include "base/message.h"
#include "base/text.h"
#include "builder/hermetic/step.h"
#include "builder/root/assembly.h"

static bool lay_step(struct assembly *assembly, size_t index, struct error *err)
{
    struct arena *arena = assembly->arena;
    const struct spec_step *declared = &assembly->spec->build.items[index];
    const char *number = arena_printf(arena, "%zu", index + 1);
    struct tree *files = tree_new(arena), *out = NULL;
    const struct step step = {.name = "step",
                              .title = arena_printf(arena, "running build step %s", number),
                              .toolchain = lock_step_set(arena, index),
                              .command = declared->run,
                              .files = files,
                              .is_foreign = true};

    if (!sources_lay_files(assembly, &declared->files, files, err))
        return error_wrap(err, "build step %s", number);
    if (!step_run_for_tree(assembly->build, &step, &out, err))
        return false;
    if (!step_check(assembly->build, &step, out, err))
        return error_wrap(err, "build step %s", number);

    if (out->count == 0) {
        error_record(err, ERROR_INVALID, "build step %s left nothing in /out", number);
        error_record_help(err, "only /out is kept: /out/usr/bin/tool becomes /usr/bin/tool");
        return assembly_tolerates(assembly, err);
    }
    if (assembly->build->checks_steps)
        message_note("build step %s gave the same files twice", number);
    return tree_graft(assembly->tree, "/", out->top, origin_new(arena, ORIGIN_STEP, number),
                      LAY_RULES, err);
}

bool steps_lay(struct assembly *assembly, struct error *err)
{
    for (size_t i = 0; i < assembly->spec->build.count; i++)
        if (!lay_step(assembly, i, err))
            return false;
    return true;
}
