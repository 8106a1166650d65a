/* The spec's build steps, and `build --check`. */
#include "base/message.h"
#include "base/text.h"
#include "builder/hermetic/sandbox.h"
#include "builder/hermetic/step.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/runtime.h"
#include "builder/root/assembly.h"

/* Gives STEP, in FILES, what the installer of that KIND installs, and any base that it is for. */
static bool lend_libraries(const struct assembly *assembly, enum lock_input_kind kind,
                           struct step *step, struct tree *files, const char **path,
                           struct error *err)
{
    bool is_pip = kind == LOCK_INPUT_PIP;
    const struct origin *origin = origin_new(assembly->arena, is_pip ? ORIGIN_PIP : ORIGIN_NPM,
                                             is_pip ? assembly->spec->pip : assembly->spec->npm);
    struct tree *from_npm = NULL;
    struct runtime runtime;

    if (!origin->name)
        return error_set(err, ERROR_INVALID, "it uses %s, which the spec lacks",
                         lock_input_kind_name(kind));
    if (assembly->spec->base && !installer_check_kit(assembly->build->kit, "a base in a step", err))
        return false;
    if (!runtime_find(assembly->build, kind, &runtime, err) ||
        (!is_pip && !inputs_npm(assembly->build, assembly->sources->local, true, &from_npm, err)))
        return false;
    if (runtime.base) {
        step->base = runtime.base;
        *path = runtime.path;
    }
    return tree_graft(files, "/", (is_pip ? assembly->from_pip : from_npm)->top, origin, LAY_RULES,
                      err);
}

static bool apply_uses(const struct assembly *assembly, const struct strings *uses,
                       struct step *step, struct tree *files, struct error *err)
{
    struct arena *arena = assembly->arena;
    bool uses_npm = strings_contain(uses, "npm");
    const char *path = SANDBOX_PATH;

    if (uses->count == 0)
        return true;
    if ((strings_contain(uses, "pip") &&
         !lend_libraries(assembly, LOCK_INPUT_PIP, step, files, &path, err)) ||
        (uses_npm && !lend_libraries(assembly, LOCK_INPUT_NPM, step, files, &path, err)))
        return false;
    if (uses_npm)
        path = arena_printf(
            arena, "%s:%s",
            tree_join(arena, inputs_npm_place(arena, assembly->spec), "node_modules/.bin"), path);
    *list_push(arena, &step->environment) = arena_printf(arena, "PATH=%s", path);
    /* Bytecode that a step happens to write would differ from run to run. */
    *list_push(arena, &step->environment) = "PYTHONDONTWRITEBYTECODE=1";
    return true;
}

static bool lay_step(struct assembly *assembly, size_t index, struct error *err)
{
    struct arena *arena = assembly->arena;
    const struct spec_step *declared = &assembly->spec->build.items[index];
    const char *number = arena_printf(arena, "%zu", index + 1);
    struct tree *files = tree_new(arena), *out = NULL;
    struct step step = {.name = "step",
                        .title = arena_printf(arena, "running build step %s", number),
                        .toolchain = lock_step_set(arena, index),
                        .command = declared->run,
                        .files = files,
                        .is_foreign = true};

    if (!apply_uses(assembly, &declared->uses, &step, files, err) ||
        !sources_lay_files(assembly, &declared->files, files, err))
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
