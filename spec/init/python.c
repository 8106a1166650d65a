/* A Python project: which file pins its dependencies, and what starts it. */
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "spec/fields/values.h"
#include "spec/init/images.h"
#include "spec/init/languages.h"

#define EXPORTED "requirements-locked.txt"

/* In the order of preference. An export ends where its output's name goes. */
static const struct python_lock {
    const char *file, *tool, *export, *output;
    bool is_read; /* by `pip` itself */
} locks[] = {
    {"uv.lock", "uv", "uv export --no-dev", "-o", true},
    {"pylock.toml", "pip", NULL, NULL, true},
    {"poetry.lock", "poetry", "poetry export", "-o", false},
    {"pdm.lock", "pdm", "pdm export --prod", "-o", false},
    {"Pipfile.lock", "pipenv", "pipenv requirements --hash", ">", false},
};

static const char *const lists[] = {EXPORTED,
                                    "requirements.txt",
                                    "requirements/production.txt",
                                    "requirements/prod.txt",
                                    "requirements.in",
                                    "pyproject.toml",
                                    "setup.py"};

static const char *const scripts[] = {"main.py",     "app.py", "hello.py",    "server.py",
                                      "__main__.py", "run.py", "src/main.py", "app/main.py"};

bool python_is_needed(const struct python_needs *needs)
{
    return needs->lock || needs->files.count > 0 || needs->names.count > 0;
}

const char *python_find_lock(const struct outline *outline, const char *folder, const char *tool)
{
    for (const struct python_lock *lock = locks; lock < locks + COUNT_OF(locks); lock++)
        if ((!tool || text_equal(tool, lock->tool)) &&
            outline_has(outline, outline_path(outline, folder, lock->file)))
            return outline_path(outline, folder, lock->file);
    return NULL;
}

static const char *words_of(const struct outline *outline, const struct strings *texts)
{
    AUTO_BUFFER struct buffer words = {0};

    LIST_EACH (text, texts)
        buffer_printf(&words, " %s", text_word(outline->arena, *text));
    return arena_text(outline->arena, buffer_text(&words));
}

static void settle_lock(struct outline *outline, const struct python_needs *needs)
{
    struct arena *arena = outline->arena;
    const char *folder = path_parent(arena, needs->lock);
    const struct python_lock *lock = locks;

    while (!text_ends_with(needs->lock, lock->file))
        lock++;
    outline_add(outline, &outline->used, needs->lock);
    if (needs->names.count > 0 || needs->files.count > 0)
        outline_todo(outline, "add these to the project's dependencies, so that %s pins them:%s%s",
                     needs->lock, words_of(outline, &needs->names),
                     words_of(outline, &needs->files));
    outline->pip = needs->lock;
    if (!lock->export || (lock->is_read && needs->choices.count == 0))
        return;
    const char *command = arena_printf(arena, "%s%s %s " EXPORTED, lock->export,
                                       words_of(outline, &needs->choices), lock->output);
    outline->pip = outline_path(outline, folder, EXPORTED);
    outline_await(
        outline, outline->pip,
        text_equal(folder, ".")
            ? command
            : arena_printf(arena, "(cd %s && %s)", text_word(outline->arena, folder), command));
}

void python_settle(struct outline *outline, const struct python_needs *needs, const char *version)
{
    struct arena *arena = outline->arena;

    if (needs->lock) {
        settle_lock(outline, needs);
        return;
    }
    LIST_EACH (file, &needs->files)
        outline_add(outline, &outline->used, *file);
    if (needs->files.count == 1 && needs->names.count == 0 &&
        strstr(outline_read(outline, needs->files.items[0]), "--hash")) {
        outline->pip = needs->files.items[0];
        return;
    }
    const char *names = needs->names.count > 0 ? arena_printf(arena, "printf '%%s\\n'%s | ",
                                                              words_of(outline, &needs->names))
                                               : "";
    outline->pip = EXPORTED;
    outline_await(outline, EXPORTED,
                  arena_printf(arena, "%suv pip compile%s%s%s --generate-hashes%s%s -o " EXPORTED,
                               names, *names ? " -" : "", words_of(outline, &needs->files),
                               words_of(outline, &needs->options),
                               strchr(version, '.') ? " --python-version " : "",
                               strchr(version, '.') ? version : ""));
}

static const char *first_present(const struct outline *outline, const char *const *paths,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (outline_has(outline, paths[i]))
            return paths[i];
    return NULL;
}

/* The one package in FOLDER that can be run with -m, or NULL. */
static const char *runnable_package(const struct outline *outline, const char *folder)
{
    struct strings names = {0};
    const char *found = NULL;
    struct error ignored;

    if (!folder_list(outline->arena, path_join(outline->arena, outline->folder, folder), &names,
                     &ignored))
        return NULL;
    LIST_EACH (name, &names) {
        if (!outline_has(outline, arena_printf(outline->arena, "%s/%s/__main__.py", folder, *name)))
            continue;
        if (found)
            return NULL;
        found = *name;
    }
    return found;
}

/* The first name in the table of pyproject.toml's scripts, where that is written plainly; or NULL.
 */
static const char *first_program(const struct outline *outline)
{
    const char *at = strstr(outline_read(outline, "pyproject.toml"), "\n[project.scripts]");

    if (!at)
        return NULL;
    at += strlen("\n[project.scripts]");
    at += strspn(at, " \t\r\n");

    size_t length = strspn(at, UPPER_CASE LOWER_CASE DIGITS "_-");
    return length > 0 && at[length + strspn(at + length, " \t")] == '='
               ? arena_copy(outline->arena, at, length)
               : NULL;
}

static void choose_command(struct outline *outline, const char *python, const char *script)
{
    struct arena *arena = outline->arena;
    const char *flat = runnable_package(outline, "."), *nested = runnable_package(outline, "src");

    /* Of the locks, only uv's has the project itself installed. */
    const char *program =
        text_equal(outline->pip, "uv.lock") && !script ? first_program(outline) : NULL;

    *list_push(arena, &outline->command) = program ? program : python;
    if (program) {
        outline_add(outline, &outline->used, "pyproject.toml");
    } else if (script) {
        outline_add(outline, &outline->used, script);
        *list_push(arena, &outline->command) = path_join(arena, "/app", script);
    } else if (flat || nested) {
        *list_push(arena, &outline->command) = "-m";
        *list_push(arena, &outline->command) = flat ? flat : nested;
        outline->workdir = flat ? "/app" : "/app/src";
    } else {
        outline_todo(outline, "no main.py or __main__.py was found: say in command what to run");
    }
}

/* The version that .python-version asks for, if Debian has another; or "". */
static const char *other_version(struct outline *outline)
{
    const char *text = outline_read(outline, ".python-version");
    const char *version = arena_copy(outline->arena, text, strspn(text, "0123456789."));

    if (*version)
        outline_add(outline, &outline->used, ".python-version");
    else if (*text)
        outline_pass_over(outline, ".python-version", "it does not begin with a version's number");
    return text_equal(version, DEBIAN_PYTHON) ? "" : version;
}

/* A pyproject.toml may hold only the settings of tools. */
static bool has_dependencies(const struct outline *outline, const char *list)
{
    const char *text = outline_read(outline, list);

    return !text_equal(list, "pyproject.toml") || strstr(text, "dependencies");
}

bool python_survey(struct outline *outline)
{
    struct arena *arena = outline->arena;
    struct python_needs needs = {.lock = python_find_lock(outline, ".", NULL)};
    const char *list = first_present(outline, lists, COUNT_OF(lists));

    if (!needs.lock && !list)
        return false;
    if (!needs.lock)
        *list_push(arena, &needs.files) = list;

    const char *version = other_version(outline);
    if (*version) {
        outline->base = arena_printf(arena, "python:%s-slim", version);
        outline->allow = image_allowances(arena, outline->base);
    } else {
        *list_push(arena, &outline->packages) = "python3";
    }
    *list_push(arena, &outline->files) = (struct spec_file){.from = ".", .to = "/app"};
    if (outline_has(outline, ".venv"))
        *list_push(arena, &outline->files.items[0].exclude) = "/.venv";
    if (outline_has(outline, "venv/pyvenv.cfg"))
        *list_push(arena, &outline->files.items[0].exclude) = "/venv";
    outline->workdir = "/app";
    if (needs.lock || has_dependencies(outline, list))
        python_settle(outline, &needs, *version ? version : DEBIAN_PYTHON);
    else
        outline_add(outline, &outline->used, list);
    choose_command(outline, *version ? "/usr/local/bin/python3" : "/usr/bin/python3",
                   first_present(outline, scripts, COUNT_OF(scripts)));
    return true;
}
