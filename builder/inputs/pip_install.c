/* Installing for Python: the wheels, then source distributions, then the project's own folders. */
#include <string.h>

#include "base/folder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/inputs/inputs.h"
#include "builder/inputs/installed.h"
#include "builder/inputs/installer.h"
#include "builder/inputs/kinds.h"
#include "builder/inputs/pip_step.h"
#include "builder/inputs/unmet.h"
#include "builder/local/local.h"

struct pip_installation {
    struct build *build;
    const struct tree *local;
    const struct lock_input *input;
    struct pip_survey survey;
    struct pip_result *result;
    struct strings unmet; /* as the last step saw it */
};

/* A lock's file that REQUIREMENT was pinned to, with its name; or NULL. */
static const struct lock_file *pinned_for(const struct pip_installation *job,
                                          const struct requirement *requirement,
                                          struct wheel_name *name_out)
{
    struct arena *arena = job->build->arena;

    LIST_EACH (file, &job->input->files)
        if (wheel_is_for(arena, requirement, file) && wheel_parse_name(arena, file->name, name_out))
            return file;
    return NULL;
}

/* A line for pip, with no address. Only the released kit's step judges markers itself. */
static const char *offline_line(struct arena *arena, const struct requirement *requirement,
                                const char *version, const char *marker)
{
    return arena_printf(arena, "%s%s==%s%s%s --hash=sha256:%s\n", requirement->name,
                        requirement->extras, requirement->version ? requirement->version : version,
                        marker[0] ? " ; " : "", marker,
                        strings_join(arena, &requirement->hashes, " --hash=sha256:"));
}

static const char *extras_asked_for(const struct pip_installation *job)
{
    struct arena *arena = job->build->arena;
    struct strings lines = {0};

    LIST_EACH (each, &job->survey.requirements.list)
        if (each->kind != REQUIREMENT_FOLDER && pip_survey_needs(&job->survey, each))
            *list_push(arena, &lines) = arena_printf(arena, "%s%s\n", each->name, each->extras);
    strings_sort_unique(&lines);
    return strings_join(arena, &lines, "");
}

/*
 * Runs STEP, and adds what it installed to the result. Even a wheel, whose code pip is not meant
 * to run, may lead it to.
 */
static bool run(struct pip_installation *job, struct step *step, bool builds, struct error *err)
{
    struct strings displaced;
    struct tree *made = NULL;

    step->is_foreign = true;
    installer_add_text(job->build->arena, step, "extras", extras_asked_for(job));
    if (!installer_run(job->build, step, &made, err) ||
        (builds && !step_check(job->build, step, made, err) &&
         !error_wrap(err, "%s", step->title)) ||
        !installer_take_report(made, "unmet", &job->unmet, err) ||
        !installer_take_report(made, "displaced", &displaced, err))
        return false;
    LIST_EACH (path, &displaced)
        *list_push(job->build->arena, &job->result->displaced) = *path;
    return tree_graft(job->result->tree, "/", made->top, NULL, TREE_REPLACE, err);
}

static bool install_wheels(struct pip_installation *job, struct error *err)
{
    struct step step = {.name = "pip", .title = "installing wheels"};
    bool is_released_kit = !kit_installs_from_sources(job->build->kit);
    struct arena *arena = job->build->arena;
    struct strings lines = {0};
    struct wheel_name name;

    LIST_EACH (each, &job->survey.requirements.list) {
        if (each->kind == REQUIREMENT_FOLDER ||
            !(is_released_kit || pip_survey_needs(&job->survey, each)))
            continue;
        bool is_pinned = pinned_for(job, each, &name);
        if (!is_pinned && !is_released_kit)
            return error_set(err, ERROR_INVALID, "the lock pins nothing for %s", each->name) ||
                   error_help(err, "run `hutch lock --update`");
        if (!is_pinned || !name.is_source)
            *list_push(arena, &lines) = offline_line(arena, each, is_pinned ? name.version : "0",
                                                     is_released_kit ? each->marker : "");
    }
    LIST_EACH (file, &job->input->files) {
        if (!wheel_parse_name(arena, file->name, &name))
            return error_set(err, ERROR_INVALID, "the lock's %s is no wheel",
                             text_printable(file->name).s);
        if (!name.is_source)
            installer_add_stored(arena, &step, path_join(arena, "wheels", file->name),
                                 &file->digest);
    }
    /* With no wheel at all, the released kit's pip must still agree that none is needed. */
    if (lines.count == 0 || (job->input->files.count == 0 && job->build->is_rebuild))
        return true;
    strings_sort_unique(&lines);
    installer_add_text(arena, &step, "requirements.txt", strings_join(arena, &lines, ""));
    return pip_step_prepare(job->build, &job->survey.runtime, "wheels", NULL, false, &step, err) &&
           run(job, &step, false, err);
}

/* The step sees what is installed so far, and FILES. SOURCES is the list for pip_sources.py. */
static bool build_sources(struct pip_installation *job, struct step *step, struct tree *files,
                          const struct buffer *sources, struct error *err)
{
    installer_add_text(job->build->arena, step, "sources.json", buffer_text(sources));
    return tree_graft(files, "/", job->result->tree->top, NULL, TREE_KEEP | TREE_FOLLOW, err) &&
           pip_step_prepare(job->build, &job->survey.runtime, "sources", files, true, step, err) &&
           run(job, step, true, err);
}

static bool install_archives(struct pip_installation *job, struct error *err)
{
    struct step step = {.name = "pip-sources", .title = "building source distributions"};
    AUTO_BUFFER struct buffer sources = {0};
    struct json_writer json = {.out = &sources};
    struct arena *arena = job->build->arena;
    struct wheel_name name;

    json_begin_array(&json, NULL);
    LIST_EACH (each, &job->survey.requirements.list) {
        const struct lock_file *file =
            pip_survey_needs(&job->survey, each) ? pinned_for(job, each, &name) : NULL;
        if (!file || !name.is_source)
            continue;
        if (each->commit &&
            !input_check_commit(job->build, job->input, file, each->subdirectory, err))
            return false;
        installer_add_stored(arena, &step, path_join(arena, "sources", file->name), &file->digest);
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", each->name);
        json_put_text(&json, "archive", file->name);
        if (each->commit)
            json_put_text(&json, "subdirectory", each->subdirectory);
        else if (!text_equal(name.version, WHEEL_VERSION_UNKNOWN))
            json_put_text(&json, "version", name.version);
        json_end_object(&json);
    }
    json_end_array(&json);
    return step.inputs.count == 0 || build_sources(job, &step, tree_new(arena), &sources, err);
}

/* Where `files` puts the project at PATH, which is from the file's folder or else the spec's. */
static bool place_project(const struct pip_installation *job, const char *path,
                          const char **place_out, struct error *err)
{
    static const char *const manifests[] = {"pyproject.toml", "setup.py"};
    struct arena *arena = job->build->arena;
    const char *const folders[] = {pins_path(arena, path_parent(arena, job->input->source), path),
                                   pins_path(arena, ".", path)};

    for (size_t i = 0; i < COUNT_OF(folders) * COUNT_OF(manifests); i++) {
        const char *manifest =
            pins_path(arena, folders[i / COUNT_OF(manifests)], manifests[i % COUNT_OF(manifests)]);
        const char *place = spec_files_place(arena, &job->build->spec->files, manifest);

        if (place && local_node(job->local, manifest)) {
            *place_out = path_parent(arena, place);
            return true;
        }
    }
    error_set(
        err, ERROR_INVALID,
        "%s installs the project in %s, and `files` takes no pyproject.toml or setup.py there",
        text_printable(job->input->source).s, text_printable(folders[0]).s);
    return error_help(err, "add {from: %s, to: /app} to `files`", text_printable(folders[0]).s);
}

static bool install_folders(struct pip_installation *job, const struct own_files *own,
                            struct error *err)
{
    struct step step = {.name = "pip-project", .title = "installing the project"};
    AUTO_BUFFER struct buffer sources = {0};
    struct json_writer json = {.out = &sources};
    struct tree *files = tree_new(job->build->arena);
    const char *place = NULL;

    json_begin_array(&json, NULL);
    LIST_EACH (each, &job->survey.requirements.list) {
        if (each->kind != REQUIREMENT_FOLDER || !pip_survey_needs(&job->survey, each))
            continue;
        if (!installer_check_kit(job->build->kit, "projects in folders", err) ||
            !place_project(job, each->path, &place, err))
            return false;
        json_begin_object(&json, NULL);
        json_put_text(&json, "folder", place);
        json_put_bool(&json, "editable", each->is_editable);
        json_end_object(&json);
    }
    json_end_array(&json);
    return !place ||
           (own->lay(own->context, files, err) && build_sources(job, &step, files, &sources, err));
}

/* The released kit has no survey, so its builds must do without. */
static bool read_list(struct pip_installation *job, struct error *err)
{
    struct pins_reader reader = input_local_reader(job->local);
    struct python_list list;

    if (!pins_check(&reader, job->input, err))
        return false;
    if (kit_installs_from_sources(job->build->kit))
        return pip_survey_take(job->build, &reader, job->input->source, &job->survey, err) ||
               error_wrap(err, "%s", text_printable(job->input->source).s);
    if (!python_list_load(job->build->arena, &reader, job->input->source, &list, err))
        return false;
    job->survey.requirements = list.requirements;
    return true;
}

bool inputs_pip(struct build *build, const struct tree *local, const struct own_files *own,
                struct pip_result *result_out, struct error *err)
{
    struct pip_installation job = {build, local, .result = result_out};

    *result_out = (struct pip_result){.tree = tree_new(build->arena)};
    if (!input_find(build, LOCK_INPUT_PIP, build->spec->pip, NULL, &job.input, err) ||
        !read_list(&job, err) || !input_obtain(build, job.input, err) ||
        !install_wheels(&job, err) || !install_archives(&job, err) ||
        !install_folders(&job, own, err))
        return false;
    installed_list_wheels(build, job.input, result_out->tree);
    return unmet_judge(build, &job.survey.requirements, &job.unmet, err);
}
