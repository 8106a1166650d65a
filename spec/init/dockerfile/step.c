/* Gathers a stage's commands in a script, and makes a build step of it. */
#include "spec/fields/values.h"
#include "spec/init/dockerfile/translator.h"

/* Where a step is given the stage's files. Its script copies them to STEP_ROOT. */
#define STEP_SOURCES "/src"

/* They name places that a step does not have, or steer an installer. */
#define UNEXPORTED "PATH HOME GOPATH GOCACHE GOMODCACHE GOTMPDIR VIRTUAL_ENV"

const char *script_path(const struct translator *translator, const char *path)
{
    struct arena *arena = translator->arena;
    const char *moved = arena_printf(arena, STEP_ROOT "%s", text_equal(path, "/") ? "" : path);

    return moved[strspn(moved, UPPER_CASE LOWER_CASE DIGITS "/._-+*?")]
               ? text_word(translator->outline->arena, moved)
               : moved;
}

static void export_changed(struct translator *translator, const struct variables *variables)
{
    AUTO_BUFFER struct buffer line = {0};
    struct arena *arena = translator->arena;
    struct stage_script *script = &translator->stage->script;

    LIST_EACH (variable, variables) {
        struct variable *old = variables_find(&script->exported, variable->name);
        const char *value = variable->value;

        if (!value || variable->is_withheld ||
            outline_repeats_withheld(translator->outline, value) ||
            (old && text_equal(old->value, value)) || word_is_among(variable->name, UNEXPORTED) ||
            variable_steers_installer(variable->name) || !variable_has_plain_name(variable->name))
            continue;
        *(old ? old : list_push(arena, &script->exported)) = *variable;
        bool is_own = value[0] == '/' &&
                      (text_equal(variable->name, "GOBIN") ||
                       stage_has_folder(translator, translator->stage, value)) &&
                      value[1] && stage_owns(translator->stage, value);
        buffer_printf(&line, " %s=%s", variable->name,
                      is_own ? script_path(translator, value)
                             : text_word(translator->outline->arena, value));
    }
    if (line.size > 0)
        *list_push(arena, &script->lines) = arena_printf(arena, "export%s", buffer_text(&line));
}

void script_add(struct translator *translator, const char *line, const char *folder,
                const struct variables *variables)
{
    struct arena *arena = translator->arena;
    struct stage_script *script = &translator->stage->script;

    if (folder)
        export_changed(translator, variables);
    if (folder && !text_equal(folder, script->folder ? script->folder : "/")) {
        *list_push(arena, &script->lines) =
            arena_printf(arena, "cd %s", script_path(translator, folder));
        script->folder = folder;
        outline_add(translator->outline, &translator->stage->folders, folder);
    }
    *list_push(arena, &script->lines) = line;
}

void script_make_executable(struct translator *translator, const char *path)
{
    struct stage *stage = translator->stage;
    const char *local = files_local_path(translator, &stage->files, path, false);

    stage->script.edits = true;
    if (local && !local_is_folder(translator, local))
        *list_push(translator->arena, &stage->script.executables) = path;
    script_add(translator,
               arena_printf(translator->arena, "chmod +x %s", script_path(translator, path)), NULL,
               NULL);
}

#define add_line(translator, step, ...) \
    (*list_push((translator)->arena, &(step)->lines) = \
         arena_printf((translator)->arena, __VA_ARGS__))

static void add_sources(struct translator *translator, const struct spec_files *files,
                        struct outline_step *step)
{
    LIST_EACH (file, files) {
        struct spec_file moved = *file;
        moved.to = path_moved(translator->arena, file->to, "/", STEP_SOURCES);

        files_place(translator, &step->files, moved);
    }
}

/* Makes the folders that the script expects, and that no copy brings. */
static void add_folders(struct translator *translator, const struct stage *stage,
                        struct outline_step *step)
{
    struct strings folders = stage->folders, words = {0};

    list_detach(translator->arena, &folders);
    LIST_EACH (output, &stage->script.outputs)
        *list_push(translator->arena, &folders) = path_parent(translator->arena, *output);
    LIST_EACH (folder, &folders)
        if (!text_equal(*folder, "/") && !stage_has_copies_in(translator, stage, *folder))
            outline_add(translator->outline, &words, script_path(translator, *folder));
    if (words.count > 0)
        add_line(translator, step, "mkdir -p %s", strings_join(translator->arena, &words, " "));
}

/* Has node_modules go where the last stage has it. The first entry for package.json decides. */
static void anchor_modules(struct translator *translator, struct outline_step *step)
{
    const struct node_needs *node = &translator->stage->node;
    struct spec_files files = {0};

    *list_push(translator->arena, &files) =
        (struct spec_file){.from = outline_path(translator->outline, node->folder, "package.json"),
                           .to = guest_path(translator->arena, node->place, "package.json")};
    LIST_EACH (file, &step->files)
        *list_push(translator->arena, &files) = *file;
    step->files = files;
}

static void add_node(struct translator *translator, const struct stage *stage,
                     struct outline_step *step)
{
    struct arena *arena = translator->arena;
    struct outline *outline = translator->outline;
    bool is_for_image = translator->stage->node.folder;

    if (stage->node.folder && !is_for_image && !outline->npm)
        node_settle(outline, stage->node.folder, false, false);

    /* With `uses`, a step gets the Node.js that the image has, or Debian's if there is no base. */
    if (!stage->node.folder || !outline->npm ||
        (outline->base && !text_equal(translator->stage->facts.family, "node")))
        outline_add(outline, &step->packages, "npm");
    if (!stage->node.folder || !outline->npm)
        return;
    if (!text_equal(path_parent(arena, outline->npm), stage->node.folder)) {
        outline_todo(outline,
                     "a spec has one lock for npm, and %s needs another; join them as workspaces",
                     stage->title);
        return;
    }
    if (is_for_image && !node_modules_place(outline))
        anchor_modules(translator, step);
    *list_push(arena, &step->uses) = "npm";

    const char *parent = node_modules_parent(outline);
    if (!is_for_image)
        outline_add(outline, &outline->remove, guest_path(arena, parent, "**/node_modules"));
    if (!text_equal(parent, path_moved(arena, stage->node.place, "/", STEP_SOURCES)))
        add_line(translator, step, "cp -R %s %s",
                 text_equal(parent, "/") ? "/node_modules"
                                         : text_word(outline->arena, path_join(arena, parent, ".")),
                 script_path(translator, stage->node.place));
}

static void add_python(struct translator *translator, const struct stage *stage,
                       struct outline_step *step)
{
    struct outline *outline = translator->outline;

    if (!python_is_needed(&stage->python))
        outline_add(outline, &step->packages, "python3");
    else if (outline->pip)
        *list_push(translator->arena, &step->uses) = "pip";
    else
        outline_todo(
            outline,
            "%s needs Python packages that the image does not; a step sees only those of pip",
            stage->title);
}

static struct outline_step *begin_step(struct translator *translator, const struct stage *stage)
{
    struct outline *outline = translator->outline;
    struct outline_step *step = list_push(translator->arena, &outline->steps);
    const struct stage_script *script = &stage->script;

    step->title = arena_printf(
        translator->arena, "From %s, whose files are beneath " STEP_ROOT " here.", stage->title);
    LIST_EACH (package, &script->packages)
        outline_add(outline, &step->packages, *package);
    for (size_t i = 0; script->has_tools && i < stage->packages.count; i++)
        outline_add(outline, &step->packages, stage->packages.items[i]);
    add_sources(translator, &stage->files, step);
    add_sources(translator, &script->files, step);
    if (step->files.count > 0)
        add_line(translator, step, "cp -R " STEP_SOURCES "/. " STEP_ROOT);
    add_folders(translator, stage, step);
    if (script->uses_go)
        go_add_toolchain(outline, text_equal(stage->facts.family, "golang") ? stage->image : NULL,
                         step);
    if (script->uses_node)
        add_node(translator, stage, step);
    if (script->uses_python)
        add_python(translator, stage, step);
    LIST_EACH (line, &script->lines)
        *list_push(translator->arena, &step->lines) = *line;
    if (strings_contain(&step->uses, "npm"))
        *list_push(translator->arena, &step->lines) =
            node_modules_removal(outline, script_path(translator, stage->node.place));
    return step;
}

static void add_export(struct translator *translator, const struct import *import,
                       struct outline_step *step)
{
    struct arena *arena = translator->arena;
    struct outline *outline = translator->outline;
    const char *source = script_path(translator, import->source), *target = import->target;
    const char *local = files_local_path(translator, &import->stage->files, import->source, false);
    bool is_folder =
        stage_has_folder(translator, import->stage, import->source) ||
        word_is_among(basename(import->source), "dist build out public static standalone");
    const char *extension = strrchr(basename(import->source), '.');
    bool is_file =
        !is_folder &&
        (local ||
         (extension && word_is_among(extension, ".js .mjs .cjs .json .py .sh .so .html")) ||
         strings_contain(&import->stage->script.outputs, import->source));
    bool is_pattern = strpbrk(import->source, "*?");

    is_file &= !is_pattern;
    if (is_file && import->is_into_folder)
        target = guest_path(arena, target, basename(import->source));

    const char *out = text_word(outline->arena, path_moved(arena, target, "/", "/out"));
    bool is_exact = is_file || is_folder || !import->is_into_folder;
    const char *folder = is_exact ? path_parent(arena, target) : target;
    const char *making = arena_printf(
        arena, "mkdir -p %s", text_word(outline->arena, path_moved(arena, folder, "/", "/out")));

    if (!text_equal(folder, "/"))
        outline_add(outline, &step->lines, making);
    if (is_exact)
        add_line(translator, step, "cp -R%s %s %s", is_file || is_pattern ? "" : "T", source, out);
    else if (!is_pattern)
        add_line(translator, step, "if [ -d %s ]; then cp -RT %s %s; else cp %s %s; fi", source,
                 source, out, source, out);
    else
        add_line(translator, step,
                 "for each in %s; do\n"
                 "  if [ -d \"$each\" ]; then cp -RT \"$each\" %s; else cp \"$each\" %s; fi\n"
                 "done",
                 source, out, out);
}

/* For a script that does nothing else. */
static void add_mode_step(struct translator *translator, const struct stage *stage)
{
    struct outline_step *step = list_push(translator->arena, &translator->outline->steps);

    step->title = "Sets the executable bit. After chmod +x in the project, this step can go.";
    LIST_EACH (path, &stage->script.executables) {
        const char *local = files_local_path(translator, &stage->files, *path, false);
        const char *to = path_moved(translator->arena, *path, "/", STEP_SOURCES);

        if (local && context_may_name(translator, local))
            files_place(translator, &step->files, (struct spec_file){.from = local, .to = to});
    }
    add_line(translator, step,
             "cp -R " STEP_SOURCES "/. /out && find /out -type f -exec chmod +x {} +");
}

static bool is_built_on(const struct translator *translator, const struct stage *parent)
{
    LIST_EACH (stage, &translator->stages)
        if (stage->is_needed && stage->parent == parent)
            return true;
    return false;
}

/* Says what is lost of a STAGE that the image only copies from. STEP is its step, or NULL. */
static void account_for(struct translator *translator, const struct stage *stage,
                        const struct outline_step *step)
{
    struct outline *outline = translator->outline;

    if (step && step->files.count > 0)
        outline_note(outline, "unlike Docker's, the image discloses the local files of every "
                              "stage, so that anyone can rebuild it");
    if (!step && is_built_on(translator, stage))
        return;
    if (!step && stage->script.lines.count > 0)
        outline_pass_over(outline,
                          arena_printf(translator->arena, "the commands of %s", stage->title),
                          "the image takes nothing that they make");
    LIST_EACH (package, &stage->packages)
        if (!(step && stage->script.has_tools) && !strings_contain(&outline->packages, *package))
            outline_pass_over(outline, *package,
                              python_is_needed(&stage->python)
                                  ? "only an earlier stage has it; what pip needs to compile goes "
                                    "in pip: {lock: FILE, packages: [...]}"
                                  : "only an earlier stage has it");
}

void settle_steps(struct translator *translator)
{
    struct stage *last = translator->stage;

    LIST_EACH (stage, &translator->stages) {
        struct outline_step *step = NULL;
        LIST_EACH (import, &last->imports) {
            if (import->stage != stage)
                continue;
            step = step ? step : begin_step(translator, stage);
            add_export(translator, import, step);
        }
        if (stage->is_needed && !stage->is_in_root)
            account_for(translator, stage, step);
    }
    if (last->script.lines.count == 0)
        return;

    if (last->script.lines.count == last->script.executables.count) {
        add_mode_step(translator, last);
        return;
    }

    struct outline_step *step = begin_step(translator, last);
    if (stage_has_copies_in(translator, last, "/tmp") || last->script.files.count > 0 ||
        stage_has_own_within(last, "/tmp"))
        add_line(translator, step, "rm -rf " STEP_ROOT "/tmp");
    add_line(translator, step, "cp -R " STEP_ROOT "/. /out");
}
