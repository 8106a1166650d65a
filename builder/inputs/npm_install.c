/* Installing npm's tarballs, with the locked npm, and linking a project's workspaces. */
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/installed.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/npm_project.h"
#include "spec/pins/pins.h"

const char *inputs_npm_place(struct arena *arena, const struct spec *spec)
{
    const char *place = spec_npm_place(arena, spec);

    return place ? place : "/";
}

bool npm_project_open(struct build *build, const struct tree *local, bool has_dev,
                      struct npm_project *project_out, struct error *err)
{
    const struct spec *spec = build->spec;
    struct pins_reader reader = input_local_reader(local);

    *project_out = (struct npm_project){.place = inputs_npm_place(build->arena, spec)};
    if (!input_find(build, LOCK_INPUT_NPM, spec->npm,
                    spec_needs_npm_dev(spec) ? LOCK_REF_DEV : NULL, &project_out->input, err) ||
        !pins_check(&reader, project_out->input, err) ||
        !reader.read(build->arena, reader.context, spec->npm, &project_out->text, err) ||
        !runtime_find(build, LOCK_INPUT_NPM, &project_out->runtime, err))
        return false;

    /* A new image of format 1 is held against today's reading, to find what it would lack. */
    struct npm_choice choice = {has_dev, project_out->runtime.is_musl,
                                .is_format_1 =
                                    build->is_rebuild &&
                                    !lock_rules(build->lock)->reads_package_lock_as_npm_does};
    return package_lock_parse(build->arena, project_out->text, choice, &project_out->lock, err) ||
           error_wrap(err, "%s", text_printable(spec->npm).s);
}

/* A lock of the first format passes over what the project itself bundles. */
static bool check_all_pinned(const struct npm_project *project, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct map pinned = {0};

    LIST_EACH (file, &project->input->files)
        map_put(&arena, &pinned, file->name, file);
    LIST_EACH (package, &project->lock.packages) {
        if (map_get(&pinned, npm_package_label(&arena, package)) || package->may_need_other_libc)
            continue;
        error_set(err, ERROR_INVALID,
                  "the image would leave out %s@%s: %s has it%s, and the lock does not pin it",
                  package->name, package->version, text_printable(project->input->source).s,
                  package->is_bundled ? " among the project's bundleDependencies" : "");
        return error_help(err, "run `hutch lock --update`");
    }
    return true;
}

/* The pins that PROJECT's packages need: a lock may have the development dependencies for a step.
 */
static struct lock_input pins_in_use(struct arena *arena, const struct npm_project *project)
{
    struct lock_input used = *project->input;
    struct map labels = {0};

    if (!text_equal(used.ref, LOCK_REF_DEV))
        return used;
    used.files = (struct lock_files){0};
    LIST_EACH (package, &project->lock.packages)
        map_put(arena, &labels, npm_package_label(arena, package), package);
    LIST_EACH (file, &project->input->files)
        if (map_get(&labels, file->name))
            *list_push(arena, &used.files) = *file;
    return used;
}

/* npm is not meant to run a package's code here, but was not written to withstand one that tries.
 */
static bool unpack(struct build *build, const struct npm_project *project,
                   const struct lock_input *used, struct tree **made_out, struct error *err)
{
    struct step step = {.name = "npm",
                        .title = "installing npm's packages",
                        .toolchain = "npm",
                        .script = "steps/npm.sh",
                        .is_foreign = true};
    AUTO_BUFFER struct buffer tarballs = {0};
    struct json_writer json = {.out = &tarballs};
    struct arena *arena = build->arena;
    struct npm_package package;

    *made_out = tree_new(arena);
    if (used->files.count == 0)
        return true;
    if (!input_obtain(build, used, err))
        return false;
    json_begin_object(&json, NULL);
    LIST_EACH (file, &used->files) {
        if (!npm_package_from_label(arena, file->name, &package, err) ||
            (package.commit && !input_check_commit(build, used, file, "", err)))
            return false;
        const char *name =
            arena_printf(arena, "%td.%s", file - used->files.items, package.commit ? "tar" : "tgz");
        json_put_text(&json, package.folder, name);
        installer_add_stored(arena, &step, name, &file->digest);
    }
    json_end_object(&json);
    installer_add_text(arena, &step, "tarballs.json", buffer_text(&tarballs));
    *list_push(arena, &step.inputs) =
        (struct step_input){"package-lock.json", .content = project->text};
    if (kit_installs_from_sources(build->kit)) {
        *list_push(arena, &step.kit_files) = "steps/npm.js";
        *list_push(arena, &step.kit_files) = "steps/npm_git.js";
    }
    return installer_run(build, &step, made_out, err);
}

/* Relative, as npm makes them. What they lead to comes from `files` or from a step. */
static bool add_links(const struct npm_project *project, struct tree *made, struct error *err)
{
    LIST_EACH (link, &project->lock.links) {
        struct strings from = strings_split(made->arena, link->folder, "/");
        struct strings to = strings_split(made->arena, link->target, "/"), parts = {0};
        size_t shared = 0;

        while (shared + 1 < SMALLER(from.count, to.count) &&
               text_equal(from.items[shared], to.items[shared]))
            shared++;
        for (size_t i = shared + 1; i < from.count; i++)
            *list_push(made->arena, &parts) = "..";
        for (size_t i = shared; i < to.count; i++)
            *list_push(made->arena, &parts) = to.items[i];

        struct node node = node_link(strings_join(made->arena, &parts, "/"), NULL);
        if (!tree_add(made, link->folder, &node, TREE_KEEP, err))
            return false;
    }
    return true;
}

bool inputs_npm(struct build *build, const struct tree *local, bool is_for_step,
                struct tree **tree_out, struct error *err)
{
    struct npm_project project;
    struct tree *made = NULL;

    if (!npm_project_open(build, local, is_for_step || build->spec->npm_dev, &project, err) ||
        (!build->is_rebuild && !check_all_pinned(&project, err)) ||
        (project.lock.links.count > 0 && !installer_check_kit(build->kit, "workspaces", err)))
        return false;

    struct lock_input used = pins_in_use(build->arena, &project);
    *tree_out = tree_new(build->arena);
    return unpack(build, &project, &used, &made, err) &&
           npm_scripts_run(build, &project, &made, err) && add_links(&project, made, err) &&
           (is_for_step || installed_list_packages(build, &used, made, err)) &&
           (made->count == 0 || tree_graft(*tree_out, project.place, made->top, NULL, 0, err));
}
