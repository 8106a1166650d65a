/* Installing wheels and npm's tarballs, with the locked pip and npm, in hermetic steps. */
#include <string.h>

#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/hermetic/step.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/installed.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/unmet.h"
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

/* Runs STEP on INPUT's files. Without any, what it made is an empty tree. */
static bool install(struct build *build, const struct lock_input *input, const struct step *step,
                    struct tree **made_out, struct error *err)
{
    *made_out = tree_new(build->arena);
    return input->files.count == 0 ||
           (input_obtain(build, input, err) && step_run_for_tree(build, step, made_out, err));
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

/* A requirement with a marker may be locked without a wheel, since only pip can judge the marker.
 */
static bool explain_absent(struct arena *arena, const struct lock_input *input,
                           const struct requirements *requirements, struct error *err)
{
    LIST_EACH (each, &requirements->list) {
        const char *words =
            arena_printf(arena, "No matching distribution found for %s", each->name);
        const char *found = strstr(err->message, words);

        if (!each->marker[0] || !found || !strchr("=[", found[strlen(words)]))
            continue;
        error_set(err, ERROR_MISSING,
                  "%s requires %s %s on this platform, and no wheel of it was found for the lock",
                  text_printable(input->source).s, each->name,
                  each->version ? each->version : "at its address");
        return error_help(err, "pin a version that has a wheel for this Python, or make the wheel "
                               "and add --find-links; then run `hutch lock --update`");
    }
    return false;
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
    /* Even with no wheel at all, pip must agree that none is needed. */
    bool needs_asking =
        input->files.count == 0 && requirements.list.count > 0 && !build->is_rebuild;
    if ((needs_asking && !step_run_for_tree(build, &step, tree_out, err)) ||
        !install(build, input, &step, tree_out, err))
        return explain_absent(arena, input, &requirements, err);
    installed_list_wheels(build, input, *tree_out);
    return unmet_judge(build, &requirements, *tree_out, err);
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

/* A lock of the first format passes over what the project itself bundles. */
static bool check_all_pinned(const struct lock_input *input, struct bytes list, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct npm_packages packages;
    struct map pinned = {0};

    if (!package_lock_parse(&arena, list, &packages, err))
        return false;
    LIST_EACH (file, &input->files)
        map_put(&arena, &pinned, file->name, file);
    LIST_EACH (package, &packages) {
        if (map_get(&pinned, npm_package_label(&arena, package)) || package->may_need_other_libc)
            continue;
        error_set(err, ERROR_INVALID,
                  "the image would leave out %s@%s: %s has it%s, and the lock does not pin it",
                  package->name, package->version, text_printable(input->source).s,
                  package->is_bundled ? " among the project's bundleDependencies" : "");
        return error_help(err, "run `hutch lock --update`");
    }
    return true;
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
    struct tree *made = NULL;
    struct bytes list;

    if (!input_find(build, LOCK_INPUT_NPM, build->spec->npm,
                    spec_needs_npm_dev(build->spec) ? LOCK_REF_DEV : NULL, &input, err) ||
        !input_take_list(build, local, input, &list, err) ||
        (!build->is_rebuild && !check_all_pinned(input, list, err)))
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
    *tree_out = tree_new(arena);
    return install(build, input, &step, &made, err) &&
           installed_list_packages(build, input, made, err) &&
           (input->files.count == 0 ||
            tree_graft(*tree_out, project_folder(arena, build->spec), made->top, NULL, 0, err));
}
