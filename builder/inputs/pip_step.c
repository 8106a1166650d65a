/* The steps in which the locked pip runs, and the one that asks it what suits a Python. */
#include "builder/inputs/pip_step.h"

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/hermetic/toolchain.h"
#include "builder/inputs/installer.h"

#define TOOLCHAIN "pip"
#define TOOLS "/kit/tools"

/* pip and the backends are plain Python, so a base's Python can run Debian's copies. */
static bool lend_tools(struct build *build, struct tree *files, struct error *err)
{
    static const char *const parts[] = {"/usr/lib/python3/dist-packages",
                                        "/usr/share/ca-certificates"};
    struct tree *toolchain = tree_new(build->arena);

    if (!toolchain_install(build, TOOLCHAIN, toolchain, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct node *part = tree_find(toolchain, parts[i]);
        if (part && !tree_graft(files, arena_printf(build->arena, TOOLS "%s", parts[i]), part, NULL,
                                TREE_REPLACE, err))
            return false;
    }
    return true;
}

bool pip_step_prepare(struct build *build, const struct runtime *runtime, const char *task,
                      struct tree *files, bool compiles, struct step *step, struct error *err)
{
    struct arena *arena = build->arena;
    bool wants_packages = compiles && build->spec->pip_packages.count > 0;

    step->toolchain = TOOLCHAIN;
    step->script = "steps/pip.sh";
    step->files = files;
    if (!kit_installs_from_sources(build->kit))
        return true;
    LIST_EACH (file, &build->kit->files)
        if (text_starts_with(file->name, "steps/pip_"))
            *list_push(arena, &step->kit_files) = file->name;
    *list_push(arena, &step->environment) = arena_printf(arena, "TASK=%s", task);
    *list_push(arena, &step->environment) =
        arena_printf(arena, "PYTHON=%s", runtime->base ? runtime->program : "/usr/bin/python3");
    if (!runtime->base)
        return true;
    if (wants_packages && !runtime->suits_toolchains)
        return error_set(err, ERROR_INVALID,
                         "what Debian " DEBIAN_VERSION "'s packages compile may not run on the "
                         "base, which is another system") ||
               error_help(err, "use a base of Debian " DEBIAN_VERSION ", or one with a compiler of "
                               "its own and no `packages` in `pip`");
    files = files ? files : tree_new(arena);
    step->files = files;
    *list_push(arena, &step->environment) = "TOOLS=" TOOLS;
    return runtime_enter(arena, runtime, wants_packages, step, err) &&
           lend_tools(build, files, err);
}

static bool check_has_python(const struct build *build, const struct runtime *runtime,
                             struct error *err)
{
    if (runtime->base ||
        lock_find_package(lock_find_set(build->lock, LOCK_SET_ROOT), "python3-minimal"))
        return true;
    if (build->spec->base && !installer_check_kit(build->kit, "a base's Python", err))
        return false;
    error_set(err, ERROR_INVALID, "there is no Python to install for%s",
              build->spec->base ? ", since the base has no python3 on its PATH" : "");
    return error_help(err, "add python3 to `packages`");
}

/* Only the markers go in, so that a change of versions finds the answer in the cache. */
static bool ask(struct build *build, const struct python_list *list, const struct runtime *runtime,
                struct tree **made_out, struct error *err)
{
    struct step step = {.name = "pip-survey", .title = "asking Python which wheels suit it"};
    struct strings markers = {0};

    LIST_EACH (each, &list->requirements.list)
        if (each->marker[0])
            *list_push(build->arena, &markers) = each->marker;
    strings_sort_unique(&markers);
    installer_add_text(build->arena, &step, "markers", strings_join(build->arena, &markers, "\n"));
    if (list->toml)
        installer_add_text(build->arena, &step, "lock.toml", list->toml);
    return pip_step_prepare(build, runtime, "survey", NULL, false, &step, err) &&
           installer_run(build, &step, made_out, err);
}

static bool read_answer(struct arena *arena, struct tree *made, struct pip_survey *survey,
                        struct error *err)
{
    struct strings python, tags, markers, lines;

    if (!installer_take_report(made, "python", &python, err) ||
        !installer_take_report(made, "tags", &tags, err) ||
        !installer_take_report(made, "markers", &markers, err) ||
        !installer_take_report(made, "requirements.txt", &lines, err))
        return false;
    if (python.count != 1)
        return error_set(err, ERROR_FAILED, "Python did not say which version it is");
    survey->target = wheel_target_of(arena, text_printable(python.items[0]).s, tags);
    LIST_EACH (marker, &markers)
        map_put(arena, &survey->true_markers, *marker, *marker);
    LIST_EACH (line, &lines) {
        if (text_equal(*line, REQUIREMENTS_OVERRIDES)) {
            survey->requirements.may_override = true;
            continue;
        }
        struct requirement *requirement = list_push(arena, &survey->requirements.list);
        requirement->is_editable = text_starts_with(*line, "-e ");
        if (!requirement_parse(arena, *line + (requirement->is_editable ? sizeof "-e" : 0),
                               requirement, err))
            return false;
    }
    return true;
}

bool pip_survey_take(struct build *build, const struct pins_reader *reader, const char *path,
                     struct pip_survey *survey_out, struct error *err)
{
    const struct kit *pinned = build->kit;
    struct python_list list;
    struct tree *made = NULL;
    struct kit own;

    *survey_out = (struct pip_survey){0};
    if (!python_list_load(build->arena, reader, path, &list, err) ||
        (list.toml && !installer_check_kit(pinned, "locks in TOML", err)) ||
        !runtime_find(build, LOCK_INPUT_PIP, &survey_out->runtime, err) ||
        !check_has_python(build, &survey_out->runtime, err) ||
        !kit_current(build->arena, &own, err))
        return false;
    survey_out->requirements = list.requirements;

    /* With an older kit the answer only chooses pins, so it shapes no byte behind the lock's back.
     */
    build->kit = kit_installs_from_sources(pinned) ? pinned : &own;
    bool is_answered = ask(build, &list, &survey_out->runtime, &made, err);
    build->kit = pinned;
    return is_answered && read_answer(build->arena, made, survey_out, err);
}

bool pip_survey_needs(const struct pip_survey *survey, const struct requirement *requirement)
{
    return !requirement->marker[0] || map_get(&survey->true_markers, requirement->marker);
}
