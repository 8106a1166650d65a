/* The Python or Node for which `pip` or `npm` installs. */
#include "builder/inputs/runtime.h"

#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/hermetic/sandbox.h"
#include "builder/inputs/inputs.h"
#include "builder/tree/content.h"

#define OS_RELEASE_SIZE_MAX (64 * KIB)

static bool is_our_debian(struct arena *arena, const struct tree *base)
{
    const struct node *file = tree_resolve(base, "/etc/os-release");
    struct error ignored;
    struct bytes text;

    if (!file || file->type != NODE_FILE ||
        !content_read(arena, file, OS_RELEASE_SIZE_MAX, &text, &ignored))
        return false;

    struct strings lines = strings_split(arena, text.data, "\n");
    return strings_contain(&lines, "ID=debian") &&
           strings_contain(&lines, "VERSION_ID=\"" DEBIAN_VERSION "\"");
}

static const char *path_of(struct arena *arena, const struct image_defaults *defaults)
{
    const char *path = SANDBOX_PATH;

    LIST_EACH (variable, &defaults->environment)
        if (text_starts_with(*variable, "PATH="))
            path = arena_printf(arena, "%s:" SANDBOX_PATH, *variable + strlen("PATH="));
    return arena_printf(arena, "%s:/bin", path);
}

bool runtime_find(struct build *build, enum lock_input_kind kind, struct runtime *runtime_out,
                  struct error *err)
{
    bool is_python = kind == LOCK_INPUT_PIP;
    struct arena *arena = build->arena;
    struct image_defaults defaults = {0};
    struct tree *base = NULL;

    *runtime_out = (struct runtime){0};
    if (!kit_installs_from_sources(build->kit) ||
        !(is_python ? spec_prefers_base_python : spec_prefers_base_node)(build->spec))
        return true;
    if (!inputs_base(build, &base, &defaults, err))
        return false;

    const char *path = path_of(arena, &defaults);
    struct strings folders = strings_split(arena, path, ":");
    LIST_EACH (folder, &folders) {
        const char *program = tree_join(arena, *folder, is_python ? "python3" : "node");
        const struct node *file = program[0] == '/' ? tree_resolve(base, program) : NULL;

        if (!file || file->type != NODE_FILE)
            continue;
        *runtime_out =
            (struct runtime){base, program, path,
                             .is_musl = tree_resolve(base, "/lib/ld-musl-x86_64.so.1") &&
                                        !tree_resolve(base, "/usr/lib/x86_64-linux-gnu/libc.so.6"),
                             .suits_toolchains = is_our_debian(arena, base)};
        break;
    }
    return true;
}

bool runtime_enter(struct arena *arena, const struct runtime *runtime, bool wants_toolchain,
                   struct step *step, struct error *err)
{
    if (!runtime->base)
        return true;
    step->base = runtime->base;
    step->is_foreign = true;
    *list_push(arena, &step->environment) = arena_printf(arena, "PATH=%s", runtime->path);
    if (!wants_toolchain || !runtime->suits_toolchains)
        step->toolchain = NULL;
    return step->toolchain || tree_resolve(runtime->base, "/bin/sh") ||
           error_set(err, ERROR_INVALID, "%s takes a /bin/sh, which the base lacks", step->title) ||
           error_help(err, "use a variant of that image that has a shell");
}
