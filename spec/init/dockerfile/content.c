/* What the last stage holds, as the outline's base, packages, files, pip and npm. */
#include "spec/init/dockerfile/translator.h"
#include "spec/lint/checks.h"
#include "spec/project/glob.h"

static bool has_package(const struct outline *outline, const char *prefix)
{
    LIST_EACH (package, &outline->packages)
        if (text_starts_with(*package, prefix))
            return true;
    return false;
}

static bool has_own_python(const struct stage *stage)
{
    return text_equal(stage->facts.family, "python") ||
           (text_equal(stage->facts.family, "uv") && stage->image &&
            strstr(stage->image, "python"));
}

static void settle_packages(struct translator *translator)
{
    struct outline *outline = translator->outline;
    const struct stage *stage = translator->stage;

    LIST_EACH (package, &stage->packages) {
        /* In `packages` it would have pip install for Debian's Python, which the command is not. */
        bool is_other_python = text_starts_with(*package, "python3") && has_own_python(stage) &&
                               python_is_needed(&stage->python);

        if (word_is_among(*package, "python3-pip python3-venv") && python_is_needed(&stage->python))
            outline_pass_over(outline, *package, REASON_INSTALLER);
        else if (is_other_python &&
                 word_is_among(*package, "python3 python3-dev python3-setuptools python3-wheel"))
            outline_pass_over(outline, *package, "the base has a Python of its own");
        else if (is_other_python)
            outline_todo(outline,
                         "%s is for Debian's Python, and the base has its own; add the module to "
                         "the requirements, or the libraries that it needs to packages",
                         text_printable(*package).s);
        else if (text_equal(*package, "ca-certificates") && stage->image &&
                 stage->packages.count == 1)
            outline_pass_over(outline, *package, "an egress grant brings the certificates");
        else
            outline_add(outline, &outline->packages, *package);
    }
    if (outline->packages.count == 0 || !stage->image)
        return;
    if (stage->facts.is_alpine || stage->facts.is_old_debian)
        outline_todo(outline,
                     "packages come from Debian's current release, and do not fit into %s; "
                     "choose a newer base on Debian",
                     stage->image);
    else
        outline_note(outline, "packages come from Debian's current release, and replace the base's "
                              "own files where both have one");
}

static void settle_files(struct translator *translator)
{
    struct outline *outline = translator->outline;
    const struct stage *stage = translator->stage;

    /* The step's result is then all of the stage's own files. */
    if (stage->script.deletes && stage->script.lines.count > 0)
        return;
    LIST_EACH (file, &stage->files) {
        const char *reserved = path_reserved_by(file->to, true);
        if (!reserved)
            *list_push(translator->arena, &outline->files) = *file;
        else
            outline_pass_over(outline, file->to,
                              "each run starts with its own /tmp, /var/tmp and /run");
    }
}

static bool covers(const char *pattern, const char *target)
{
    return glob_excludes(&(struct strings){&pattern, 1, 1}, target);
}

/* `remove` acts on the finished root, so it can't clear the way for a later copy. */
static void settle_removals(struct translator *translator)
{
    const struct stage *stage = translator->stage;

    LIST_EACH (pattern, &stage->removals) {
        const char *folder = strpbrk(basename(*pattern), "*?[")
                                 ? path_parent(translator->arena, *pattern)
                                 : *pattern;
        bool is_refilled = strings_contain(&stage->script.outputs, *pattern) ||
                           files_local_path(translator, &stage->files, *pattern, false);

        LIST_EACH (file, &stage->files)
            is_refilled |= covers(*pattern, file->to) || text_equal(folder, file->to);
        LIST_EACH (import, &stage->imports)
            is_refilled |= covers(*pattern, import->target) || text_equal(folder, import->target);
        if (is_refilled)
            outline_pass_over(
                translator->outline, arena_printf(translator->arena, "rm %s", *pattern),
                "a copy goes there; if the base's other files must go, name them in remove");
        else
            *list_push(translator->arena, &translator->outline->remove) = *pattern;
    }
}

/* hutch builds a project where `files` has it, and a last stage often has only what was built. */
static void bring_project(struct translator *translator, const char *folder)
{
    struct outline *outline = translator->outline;
    const char *manifest = outline_path(outline, folder, "pyproject.toml");
    const char *place = path_join(translator->arena, "/opt", outline->name);

    if (!outline_has(outline, manifest))
        manifest = outline_path(outline, folder, "setup.py");
    LIST_EACH (file, &outline->files)
        if (file->source == SOURCE_LOCAL &&
            (text_equal(file->from, ".") || path_is_within(manifest, file->from)))
            return;
    context_place(translator, &outline->files, folder, place, &(struct strings){0});
    outline_note(outline, "pip installs the project from its files, so the image has them at %s",
                 place);
}

static void settle_python(struct translator *translator)
{
    struct outline *outline = translator->outline;
    const struct stage *stage = translator->stage;
    bool is_system = !stage->image ||
                     word_is_among(stage->facts.family, "debian ubuntu node golang buildpack-deps");
    bool is_own = word_is_among(stage->facts.family, "python uv") && *stage->facts.version;

    if (!python_is_needed(&stage->python))
        return;
    if ((is_system || (text_equal(stage->facts.family, "uv") && !has_own_python(stage))) &&
        !has_package(outline, "python3"))
        *list_push(translator->arena, &outline->packages) = "python3";
    if (stage->python_project)
        bring_project(translator, stage->python_project);
    python_settle(outline, &stage->python,
                  is_own      ? stage->facts.version
                  : is_system ? DEBIAN_PYTHON
                              : "");
}

static void name_empty_folders(struct translator *translator)
{
    const struct stage *stage = translator->stage;

    LIST_EACH (folder, &stage->folders) {
        bool is_used = stage->script.lines.count > 0 || strings_contain(&stage->volumes, *folder) ||
                       text_equal(*folder, stage->workdir) ||
                       stage_has_copies_in(translator, stage, *folder);

        LIST_EACH (import, &stage->imports)
            is_used |= path_is_within(import->target, *folder);
        if (!is_used)
            outline_pass_over(translator->outline,
                              arena_printf(translator->arena, "the empty folder %s", *folder),
                              REASON_FOLDER);
    }
}

void settle_content(struct translator *translator)
{
    struct outline *outline = translator->outline;
    const struct stage *stage = translator->stage;

    outline->base = stage->image;
    outline->allow = image_allowances(translator->arena, stage->image);
    settle_removals(translator);
    settle_packages(translator);
    settle_files(translator);
    settle_python(translator);
    if (stage->node.folder)
        node_settle(outline, stage->node.folder, stage->node.with_dev, stage->node.with_scripts);
    name_empty_folders(translator);
}
