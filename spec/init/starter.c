/* Chooses what a spec starts from, where there is no Dockerfile. */
#include "spec/init/starter.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "spec/fields/values.h"
#include "spec/init/images.h"
#include "spec/init/languages.h"

static const struct script {
    const char *file, *package, *interpreter;
} scripts[] = {
    {"main.py", "python3", "python3"},  {"app.py", "python3", "python3"},
    {"hello.py", "python3", "python3"}, {"main.js", "nodejs", "node"},
    {"index.js", "nodejs", "node"},     {"index.mjs", "nodejs", "node"},
};

/* Files that say how a project is built or run. */
static const char *const manifests[] = {
    "Dockerfile", "Containerfile",  "uv.lock",          "pylock.toml",  "poetry.lock",
    "pdm.lock",   "Pipfile.lock",   "requirements.txt", "package.json", "package-lock.json",
    "yarn.lock",  "pnpm-lock.yaml", "bun.lock",         "go.mod"};
static const char *const unread_manifests[] = {"compose.yaml",
                                               "compose.yml",
                                               "docker-compose.yaml",
                                               "docker-compose.yml",
                                               "Procfile",
                                               "Cargo.toml",
                                               "Gemfile",
                                               "pom.xml",
                                               "build.gradle",
                                               "composer.json",
                                               "environment.yml"};

static const struct language {
    const char *files;
    bool (*survey)(struct outline *outline);
} languages[] = {
    {"go.mod go.sum", go_survey},
    {"uv.lock pylock.toml poetry.lock pdm.lock Pipfile.lock pyproject.toml requirements.txt",
     python_survey},
    {"package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock",
     node_survey},
};

const char *starter_name(struct arena *arena, const char *folder)
{
    char path[PATH_MAX];
    char *name = arena_array(arena, type_name.longest + 1, 1);
    size_t length = 0;

    for (const char *at = realpath(folder, path) ? strrchr(path, '/') + 1 : "";
         *at && length < type_name.longest; at++) {
        if (strchr(length > 0 ? type_name.later : type_name.first, *at))
            name[length++] = *at;
        else if (length > 0 && name[length - 1] != '-')
            name[length++] = '-';
    }
    while (length > 0 && name[length - 1] == '-')
        name[--length] = '\0';
    return length > 0 ? name : "app";
}

/* Whether there are other files of its language, which it may import. */
static bool has_siblings(const struct outline *outline, const struct script *script)
{
    struct strings names = {0};
    struct error unreadable;

    if (!folder_list(outline->arena, outline->folder, &names, &unreadable))
        return false;
    LIST_EACH (name, &names)
        if ((!text_equal(*name, script->file) &&
             text_ends_with(*name, strrchr(script->file, '.'))) ||
            outline_has(outline, path_join(outline->arena, *name, "__init__.py")))
            return true;
    return false;
}

static void start_from_script(struct outline *outline)
{
    struct arena *arena = outline->arena;
    const struct script *script = scripts;

    while (script < scripts + COUNT_OF(scripts) && !outline_has(outline, script->file))
        script++;
    if (script == scripts + COUNT_OF(scripts)) {
        outline_note(outline, "found no project or script, so the spec only prints a greeting");
        *list_push(arena, &outline->packages) = "python3";
        outline->command =
            strings_split(arena, "/usr/bin/python3\n-c\nprint('Hello from a microVM')", "\n");
        return;
    }
    const char *to = path_join(arena, "/app", script->file);
    bool is_alone = !has_siblings(outline, script);

    *list_push(arena, &outline->used) = script->file;
    *list_push(arena, &outline->packages) = script->package;
    *list_push(arena, &outline->files) = is_alone
                                             ? (struct spec_file){.from = script->file, .to = to}
                                             : (struct spec_file){.from = ".", .to = "/app"};
    *list_push(arena, &outline->command) = path_join(arena, "/usr/bin", script->interpreter);
    *list_push(arena, &outline->command) = to;
}

static const struct language *language_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (word_is_among(name, languages[i].files))
            return &languages[i];
    return NULL;
}

bool starter_reads(const char *name)
{
    return language_of(name);
}

void starter_survey(struct outline *outline, const char *chosen)
{
    if (chosen && language_of(chosen)->survey(outline))
        return;
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (languages[i].survey(outline))
            return;
    start_from_script(outline);
}

void starter_name_unused(struct outline *outline)
{
    for (size_t i = 0; i < COUNT_OF(manifests); i++)
        if (outline_has(outline, manifests[i]) && !strings_contain(&outline->used, manifests[i]))
            outline_pass_over(outline, manifests[i], "the spec follows what was used");
    for (size_t i = 0; i < COUNT_OF(unread_manifests); i++)
        if (outline_has(outline, unread_manifests[i]))
            outline_pass_over(outline, unread_manifests[i], "init does not read that format");
}
