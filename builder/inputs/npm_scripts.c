/* Install scripts: running those that the spec names, and finding commands that lack theirs. */
#include <elf.h>
#include <string.h>

#include "base/text.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/npm_project.h"
#include "builder/tree/content.h"

bool npm_scripts_run(struct build *build, const struct npm_project *project, struct tree **modules,
                     struct error *err)
{
    struct arena *arena = build->arena;
    struct tree *files = tree_new(arena);
    struct step step = {.name = "npm-scripts",
                        .title = "running npm's install scripts",
                        .toolchain = "npm-scripts",
                        .script = "steps/npm-scripts.sh",
                        .files = files,
                        .is_foreign = true};
    struct strings names = {0}, tops = {0};

    LIST_EACH (package, &project->lock.packages) {
        size_t top = (size_t)(strstr(package->folder, "node_modules/") - package->folder);

        if (!tree_find(*modules, tree_join(arena, "/", package->folder)))
            continue;
        *list_push(arena, &tops) = arena_printf(arena, "./%.*s\n", (int)top, package->folder);
        if (strings_contain(&build->spec->npm_scripts, package->name))
            *list_push(arena, &names) = arena_printf(arena, "%s\n", package->folder);
    }
    if (names.count == 0)
        return true;
    strings_sort_unique(&tops);
    installer_add_text(arena, &step, "folders", strings_join(arena, &names, ""));
    installer_add_text(arena, &step, "tops", strings_join(arena, &tops, ""));
    *list_push(arena, &step.environment) = arena_printf(arena, "PROJECT=%s", project->place);
    return installer_check_kit(build->kit, "install scripts", err) &&
           tree_graft(files, project->place, (*modules)->top, NULL, 0, err) &&
           runtime_enter(arena, &project->runtime, true, &step, err) &&
           installer_run(build, &step, modules, err) &&
           (step_check(build, &step, *modules, err) || error_wrap(err, "%s", step.title));
}

static bool is_program(const struct node *file)
{
    char start[SELFMAG + 1] = "";
    struct error ignored;

    return !content_read_at(file, start, SMALLER(file->size, SELFMAG), 0, &ignored) ||
           text_equal(start, ELFMAG) || text_starts_with(start, "#!");
}

static bool refuse_stub(struct arena *arena, const struct spec *spec,
                        const struct npm_package *package, const struct node *file, bool is_command,
                        struct error *err)
{
    struct strings names = {0};

    LIST_EACH (name, &spec->npm_scripts)
        *list_push(arena, &names) = *name;
    *list_push(arena, &names) = package->name;
    error_set(err, ERROR_INVALID, "%s %s a stub until the install script of %s has run",
              text_printable(file->path).s, is_command ? "is the command, and may be" : "is",
              package->name);
    return error_help(err, "write npm: {lock: %s, scripts: [\"%s\"]}; or %s",
                      text_printable(spec->npm).s, strings_join(arena, &names, "\", \""),
                      is_command ? "if it needs no script, put node before it in `command`"
                                 : "if nothing runs it, name it in `remove`");
}

bool inputs_npm_check_stubs(struct build *build, const struct tree *local, const struct tree *root,
                            const struct node *command, struct error *err)
{
    struct arena *arena = build->arena;
    struct npm_project project;

    if (!npm_project_open(build, local, build->spec->npm_dev, &project, err))
        return false;
    LIST_EACH (package, &project.lock.packages) {
        if (!package->has_install_script ||
            strings_contain(&build->spec->npm_scripts, package->name))
            continue;
        LIST_EACH (bin, &package->bins) {
            const struct node *file = tree_resolve(
                root, arena_printf(arena, "%s/%s/%s", project.place, package->folder, *bin));

            if (file && file->type == NODE_FILE && file->origin->kind == ORIGIN_NPM &&
                (file == command || !is_program(file)))
                return refuse_stub(arena, build->spec, package, file, is_program(file), err);
        }
    }
    return true;
}
