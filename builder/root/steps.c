/* The spec's build steps, and `build --check`. */
#include "base/message.h"
#include "base/text.h"
#include "builder/hermetic/step.h"
#include "builder/root/assembly.h"

static bool check_again(struct build *build, const struct step *step, const struct tree *first,
                        struct error *err)
{
    AUTO_BUFFER struct buffer differences = {0};

    if (!step_check_again(build, step, first, &differences, err))
        return false;
    if (differences.size == 0)
        return true;
    error_set(err, ERROR_UNTRUSTED, "it is not reproducible; two runs left this in /out:%s",
              buffer_text(&differences));
    return error_help(err, "look for the time (use SOURCE_DATE_EPOCH), random names, and results "
                           "that depend on the number or order of jobs");
}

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
    if (assembly->sources->checks_steps && !check_again(assembly->build, &step, out, err))
        return error_wrap(err, "build step %s", number);

    if (out->count == 0) {
        error_record(err, ERROR_INVALID, "build step %s left nothing in /out", number);
        error_record_help(err, "only /out is kept: /out/usr/bin/tool becomes /usr/bin/tool");
        return assembly_tolerates(assembly, err);
    }
    if (assembly->sources->checks_steps)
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
