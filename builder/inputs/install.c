/* Installing wheels and npm's tarballs, with the locked pip and npm, in hermetic steps. */
#include <string.h>

#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/hermetic/step.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/wheel.h"
#include "spec/pins/package_lock.h"
#include "spec/pins/requirements.h"

static void add_text(struct arena *arena, struct step *step, const char *name, struct bytes content)
{
    *list_push(arena, &step->inputs) = (struct step_input){.name = name, .content = content};
}

static void add_stored(struct arena *arena, struct step *step, const char *name,
                       const struct digest *digest)
{
    *list_push(arena, &step->inputs) = (struct step_input){.name = name, .stored = digest};
}

/* Runs STEP on INPUT's files, and gives a tree with what it made at PATH. */
static bool install(struct build *build, const struct lock_input *input, const struct step *step,
                    const char *path, struct tree **tree_out, struct error *err)
{
    struct tree *made = NULL;

    *tree_out = tree_new(build->arena);
    return input->files.count == 0 ||
           (input_obtain(build, input, err) && step_run_for_tree(build, step, &made, err) &&
            tree_graft(*tree_out, path, made->top, NULL, 0, err));
}

/* The file as pip is to see it: no indexes, and each address replaced by its wheel's version. */
static struct bytes offline_requirements(struct arena *arena, const struct lock_input *input,
                                         const struct requirements *requirements)
{
    struct strings lines = {0};
    struct map versions = {0};
    struct wheel_name name;

    LIST_EACH (file, &input->files)
        if (wheel_parse_name(arena, file->name, &name))
            map_put(arena, &versions, name.project, name.version);
    LIST_EACH (each, &requirements->list) {
        const char *version = each->version ? each->version : map_get(&versions, each->name);
        *list_push(arena, &lines) =
            arena_printf(arena, "%s%s==%s%s%s --hash=sha256:%s\n", each->name, each->extras,
                         version ? version : "0", each->marker[0] ? " ; " : "", each->marker,
                         strings_join(arena, &each->hashes, " --hash=sha256:"));
    }
    strings_sort_unique(&lines);
    return bytes_of_text(strings_join(arena, &lines, ""));
}

bool inputs_pip(struct build *build, const struct tree *local, struct tree **tree_out,
                struct error *err)
{
    struct step step = {
        .name = "pip", .title = "installing wheels", .toolchain = "pip", .script = "steps/pip.sh"};
    struct arena *arena = build->arena;
    const struct lock_input *input = NULL;
    struct requirements requirements;
    struct wheel_name name;
    struct bytes list;

    if (!input_find(build, LOCK_INPUT_PIP, build->spec->pip, NULL, &input, err) ||
        !input_take_list(build, local, input, &list, err) ||
        !requirements_parse(arena, list, &requirements, err))
        return false;
    add_text(arena, &step, "requirements.txt", offline_requirements(arena, input, &requirements));
    LIST_EACH (file, &input->files) {
        if (!wheel_parse_name(arena, file->name, &name))
            return error_set(err, ERROR_INVALID, "the lock's %s is no wheel",
                             text_printable(file->name).s);
        add_stored(arena, &step, path_join(arena, "wheels", file->name), &file->digest);
    }
    return install(build, input, &step, "/", tree_out, err);
}

/* Where `files` puts the project's folder. Failing that "/", where Node looks last. */
static const char *project_folder(struct arena *arena, const struct spec *spec)
{
    const char *project = path_parent(arena, spec->npm);

    LIST_EACH (file, &spec->files) {
        if (file->source != SOURCE_LOCAL)
            continue;
        if (text_equal(file->from, project))
            return file->to;
        if (text_equal(file->from, ".") && !text_starts_with(project, ".."))
            return tree_join(arena, file->to, project);
        if (text_starts_with(project, file->from) && project[strlen(file->from)] == '/')
            return tree_join(arena, file->to, project + strlen(file->from) + 1);
    }
    return "/";
}

bool inputs_npm(struct build *build, const struct tree *local, struct tree **tree_out,
                struct error *err)
{
    struct step step = {.name = "npm",
                        .title = "installing npm's packages",
                        .toolchain = "npm",
                        .script = "steps/npm.sh"};
    AUTO_BUFFER struct buffer tarballs = {0};
    struct json_writer json = {.out = &tarballs};
    struct arena *arena = build->arena;
    const struct lock_input *input = NULL;
    struct npm_package package;
    struct bytes list;

    if (!input_find(build, LOCK_INPUT_NPM, build->spec->npm, NULL, &input, err) ||
        !input_take_list(build, local, input, &list, err))
        return false;
    json_begin_object(&json, NULL);
    LIST_EACH (file, &input->files) {
        const char *name = arena_printf(arena, "%td.tgz", file - input->files.items);
        if (!npm_package_from_label(arena, file->name, &package, err))
            return false;
        json_put_text(&json, package.folder, name);
        add_stored(arena, &step, name, &file->digest);
    }
    json_end_object(&json);
    add_text(arena, &step, "tarballs.json", buffer_bytes(&tarballs));
    add_text(arena, &step, "package-lock.json", list);
    return install(build, input, &step, project_folder(arena, build->spec), tree_out, err);
}
