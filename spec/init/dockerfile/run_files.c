/* Commands in RUN that make, change or remove files. */
#include <sys/stat.h>

#include "spec/init/dockerfile/run.h"

#define BASE_UNSEEN \
    "a build step does not see the base's %s; keep the finished file in the project, and name it " \
    "in files"

void run_mkdir(struct run_state *run)
{
    struct strings operands = run_operands(run, "-m --mode");

    LIST_EACH (operand, &operands)
        outline_add(run->translator->outline, &run->stage->folders, run_path(run, *operand));
}

static bool is_imported(const struct stage *stage, const char *path)
{
    LIST_EACH (import, &stage->imports)
        if (path_is_within(path, import->target))
            return true;
    return false;
}

/* Whether PATH is the stage's own, and may lack the executable bit. */
static bool needs_bit(struct run_state *run, const char *path)
{
    const char *local = run_local(run, path);
    struct stat status;

    if (local)
        return stat(path_join(run->arena, run->translator->outline->folder, local), &status) != 0 ||
               !(status.st_mode & S_IXUSR);
    return stage_owns(run->stage, path) && !is_imported(run->stage, path) &&
           !stage_has_folder(run->translator, run->stage, path);
}

void run_chmod(struct run_state *run)
{
    struct strings operands = run_operands(run, "");
    bool is_needed = false;

    for (size_t i = 1; i < operands.count && mode_is_executable(operands.items[0]); i++) {
        const char *path = run_path(run, operands.items[i]);
        if (run_has(run, "-R") && strchr(operands.items[0], 'x') &&
            stage_has_copies_in(run->translator, run->stage, path)) {
            run->stage->script.edits = true;
            run_in_step(run, NULL, false);
            return;
        }
        if (!needs_bit(run, path))
            continue;
        is_needed = true;
        if (run->translator->marked == run->translator->instruction ||
            !(run_local(run, path) || strpbrk(path, "*?") || run->stage->script.lines.count > 0))
            run_mark(run, "init can't tell where %s comes from", path);
        else
            script_make_executable(run->translator, path);
    }
    if (!is_needed)
        run_pass_over(run, NULL, "of a file's mode an image keeps only the executable bit");
}

static bool is_cache(const char *path)
{
    static const char *const folders[] = {"/var/lib/apt", "/var/cache",     "/var/log",
                                          "/var/tmp",     "/tmp",           "/root",
                                          "/etc/apt",     "/usr/share/doc", "/usr/share/man"};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_is_within(path, folders[i]))
            return true;
    return false;
}

/* Forgets the copies at and beneath PATH. False if one above it may have something there. */
static bool uncopy(struct run_state *run, const char *path)
{
    struct spec_files *files = &run->stage->files;
    size_t kept = 0;

    LIST_EACH (file, files)
        if (!path_is_within(file->to, path))
            files->items[kept++] = *file;
    files->count = kept;
    LIST_EACH (file, files)
        if (path_is_within(path, file->to) && (strpbrk(path, "*?[") || run_local(run, path)))
            return false;
    return !strpbrk(path, "*?[");
}

/* Whether a copy or a command of the stage's may have put something at PATH, which may be a
 * pattern. */
static bool may_hold_own(const struct run_state *run, const char *path)
{
    const char *fixed = path;

    while (strpbrk(fixed, "*?["))
        fixed = path_parent(run->arena, fixed);
    LIST_EACH (file, &run->stage->files)
        if (path_is_within(fixed, file->to) || path_is_within(file->to, fixed))
            return stage_owns(run->stage, path);
    return run->stage->script.lines.count > 0 && stage_owns(run->stage, path);
}

void run_rm(struct run_state *run)
{
    struct strings operands = run_operands(run, "");
    struct stage_script *script = &run->stage->script;

    LIST_EACH (operand, &operands) {
        const char *path = run_path(run, *operand);

        if (path_is_pythons(run->translator, path) || (is_cache(path) && !run_local(run, path))) {
            run_pass_over(run, NULL, REASON_CACHE);
        } else if (!may_hold_own(run, path) || is_imported(run->stage, path)) {
            outline_add(run->translator->outline, &run->stage->removals, path);
        } else if (script->lines.count > 0 || !uncopy(run, path)) {
            script->deletes = script->edits = true;
            script_add(run->translator,
                       arena_printf(run->arena, "rm -rf %s", script_path(run->translator, path)),
                       NULL, NULL);
        }
    }
}

/* Marks the command unless the stage itself has each of the operands from FIRST up to END. */
static bool reads_own(struct run_state *run, const struct strings *operands, size_t first,
                      size_t end)
{
    for (size_t i = first; i < end; i++) {
        const char *path = run_path(run, operands->items[i]);
        if (stage_owns(run->stage, path))
            continue;
        run_mark(run, BASE_UNSEEN, path);
        return false;
    }
    return true;
}

void run_print(struct run_state *run)
{
    struct strings operands = run_operands(run, "");
    bool appends = false, is_cat = text_equal(run->program, "cat");

    LIST_EACH (token, &run->command->tokens)
        appends |= token->is_operator && text_ends_with(token->text, ">>");
    if (run->written.count == 0)
        run_pass_over(run, NULL, REASON_PRINTS);
    else if (path_is_within(run->written.items[0], "/etc/apt/apt.conf.d"))
        run_pass_over(run, NULL, REASON_INSTALLER);
    else if (path_is_within(run->written.items[0], "/etc/apt"))
        run_mark(run, "packages come from Debian's own archive only");
    else if (reads_own(run, &run->written, 0, appends ? run->written.count : 0) &&
             reads_own(run, &operands, 0, is_cat ? operands.count : 0))
        run_in_step(run, NULL, !is_cat);
}

void run_file_tool(struct run_state *run)
{
    const char *program = run->program;
    struct strings operands = run_operands(run, "-e -m -o -g -name -type -path");
    bool has_target = word_is_among(program, "cp mv ln install") && operands.count > 1;
    bool has_script = text_equal(program, "sed") && !run_has(run, "-e");
    size_t end = operands.count - has_target;

    if (has_target && run->stage->node.folder &&
        text_equal(basename(operands.items[0]), "node_modules")) {
        run_pass_over(run, "node_modules", REASON_INSTALLER);
        return;
    }
    if (word_is_among(program, "ln touch"))
        end = 0;
    if (!reads_own(run, &operands, has_script, end))
        return;
    if (has_target) {
        const char *target = run_path(run, operands.items[operands.count - 1]);
        if (stage_has_folder(run->translator, run->stage, target))
            outline_add(run->translator->outline, &run->stage->folders, target);
        run_writes(run, target);
    }
    if (text_equal(program, "touch"))
        LIST_EACH (operand, &operands)
            run_writes(run, *operand);
    if (text_equal(program, "strip"))
        outline_add(run->translator->outline, &run->stage->script.packages, "binutils");
    run->stage->script.edits = true;
    run->stage->script.deletes |= word_is_among(program, "mv gzip gunzip find");
    run_in_step(run, NULL, text_equal(program, "ln"));
}
