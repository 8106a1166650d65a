/* A Node.js project: its lock, its scripts, and what starts it. */
#include <string.h>

#include "base/folder.h"
#include "base/json.h"
#include "base/json_bound.h"
#include "base/text.h"
#include "spec/init/images.h"
#include "spec/init/languages.h"
#include "spec/pins/pins.h"
#include "spec/shell_words.h"

#define JSON_VALUES_MAX 1500000 /* as for `npm` itself */

static const struct {
    const char *file, *fate;
} other_locks[] = {
    {"yarn.lock", "npm keeps the versions of a Yarn 1 lock, and chooses anew for a later one"},
    {"pnpm-lock.yaml", "npm can't read it, and chooses versions anew"},
    {"bun.lock", "npm can't read it, and chooses versions anew"},
    {"bun.lockb", "npm can't read it, and chooses versions anew"},
};

static const char *const scripts[] = {"server.js", "index.js", "index.mjs", "main.js", "app.js"};

/* NULL if it is absent or malformed, and then *ERR says why. */
static const cJSON *load(const struct outline *outline, const char *path, struct error *err)
{
    struct bytes text = bytes_of_text(outline_read(outline, path));
    const cJSON *root = NULL;

    return json_check_bound(text, JSON_VALUES_MAX, err) &&
                   json_parse(outline->arena, text, &root, err)
               ? root
               : NULL;
}

static const cJSON *manifest_in(const struct outline *outline, const char *folder)
{
    struct error ignored;
    return load(outline, outline_path(outline, folder, "package.json"), &ignored);
}

const char *node_script(const struct outline *outline, const char *folder, const char *name)
{
    return json_text(json_get(manifest_in(outline, folder), "scripts"), name);
}

/* Names the packages of the root whose install scripts npm would run. */
static void name_scripts(struct outline *outline, const cJSON *lock)
{
    JSON_EACH (package, json_get(lock, "packages")) {
        const char *name = package->string;

        if (!name || !strstr(name, "node_modules/") ||
            !cJSON_IsTrue(json_get(package, "hasInstallScript")) ||
            (cJSON_IsTrue(json_get(package, "dev")) && !outline->has_npm_dev) ||
            (cJSON_IsTrue(json_get(package, "optional")) && json_get(package, "os")))
            continue;
        while (strstr(name, "node_modules/"))
            name = strstr(name, "node_modules/") + strlen("node_modules/");
        *list_push(outline->arena, &outline->npm_scripts) =
            json_text(package, "name") ? json_text(package, "name") : name;
    }
    strings_sort_unique(&outline->npm_scripts);
}

static void await_lock(struct outline *outline, const char *folder)
{
    const char *command = "npm install --package-lock-only";

    for (size_t i = 0; i < COUNT_OF(other_locks); i++) {
        const char *path = outline_path(outline, folder, other_locks[i].file);
        if (!outline_has(outline, path))
            continue;
        outline_add(outline, &outline->used, path);
        outline_note(outline, "%s has to become a package-lock.json; %s", path,
                     other_locks[i].fate);
    }
    outline_await(outline, outline->npm,
                  text_equal(folder, ".")
                      ? command
                      : arena_printf(outline->arena, "(cd %s && %s)",
                                     text_word(outline->arena, folder), command));
}

void node_settle(struct outline *outline, const char *folder, bool with_dev, bool with_scripts)
{
    const char *path = outline_path(outline, folder, "package.json");
    const char *shrinkwrap = outline_path(outline, folder, "npm-shrinkwrap.json");
    struct error err;
    const cJSON *manifest = load(outline, path, &err);
    bool has_dev = json_first(json_get(manifest, "devDependencies"));

    outline_add(outline, &outline->used, path);
    if (!manifest)
        outline_todo(outline, "%s can't be read: %s", path, err.message);
    if (!has_dev && !json_first(json_get(manifest, "dependencies")) &&
        !json_first(json_get(manifest, "optionalDependencies")) &&
        !json_get(manifest, "workspaces"))
        return;
    outline->has_npm_workspaces =
        json_get(manifest, "workspaces") || strstr(outline_read(outline, path), "\"file:");
    outline->has_npm_dev = with_dev && (has_dev || json_get(manifest, "workspaces"));
    outline->npm = outline_has(outline, shrinkwrap)
                       ? shrinkwrap
                       : outline_path(outline, folder, "package-lock.json");
    if (!outline_has(outline, outline->npm)) {
        await_lock(outline, folder);
        return;
    }
    outline_add(outline, &outline->used, outline->npm);
    if (!with_scripts)
        return;
    name_scripts(outline, load(outline, outline->npm, &err));
    if (json_text(json_get(manifest, "scripts"), "postinstall"))
        outline_todo(outline, "hutch does not run the project's own postinstall script: if the "
                              "program needs it, run it in a build step")
            ->quoted =
            strings_split(outline->arena, node_script(outline, folder, "postinstall"), "\n");
}

const char *node_modules_place(const struct outline *outline)
{
    struct spec spec = {.files = outline->files, .npm = outline->npm};

    LIST_EACH (step, &outline->steps)
        *list_push(outline->arena, &spec.build) =
            (struct spec_step){.files = step->files, .uses = step->uses};
    return spec_npm_place(outline->arena, &spec);
}

const char *node_modules_parent(const struct outline *outline)
{
    const char *place = outline->npm ? node_modules_place(outline) : NULL;
    return place ? place : "/";
}

/* One that the build has made, as Next.js does for a server, stays. */
const char *node_modules_removal(const struct outline *outline, const char *copy)
{
    const char *parent = node_modules_parent(outline);

    if (!outline->has_npm_workspaces || text_equal(parent, "/"))
        return arena_printf(outline->arena, "rm -rf %s/node_modules", copy);
    return arena_printf(
        outline->arena,
        "(cd %s && find . -name node_modules -prune -print0) | (cd %s && xargs -0 rm -rf)",
        text_word(outline->arena, parent), copy);
}

/* The entry of LOCK whose package has the command PROGRAM, or NULL. */
static const cJSON *provider_of(const cJSON *lock, const char *program)
{
    const cJSON *found = NULL;

    JSON_EACH (package, json_get(lock, "packages"))
        if (json_get(json_get(package, "bin"), program) && (!found || json_get(found, "dev")))
            found = package;
    return found;
}

struct strings node_command(struct outline *outline, const char *folder, const char *name)
{
    struct arena *arena = outline->arena;
    const char *script = node_script(outline, folder, name);
    struct strings words = {0};
    struct error ignored;

    if (!script && text_equal(name, "start") &&
        outline_has(outline, outline_path(outline, folder, "server.js")))
        script = "node server.js";
    if (!script || node_script(outline, folder, arena_printf(arena, "pre%s", name)) ||
        node_script(outline, folder, arena_printf(arena, "post%s", name)) ||
        !shell_words_split(arena, script, &words) ||
        word_is_among(words.items[0], "npm npx yarn pnpm sh bash cd exec"))
        return (struct strings){0};
    if (text_equal(words.items[0], "node") || strchr(words.items[0], '/'))
        return words;

    const cJSON *lock = outline->npm ? load(outline, outline->npm, &ignored) : NULL;
    if (!outline->npm || (lock && !provider_of(lock, words.items[0])))
        return (struct strings){0};
    words.items[0] = path_join(arena, node_modules_parent(outline),
                               path_join(arena, "node_modules/.bin", words.items[0]));
    return words;
}

/* The script that package.json names as the program, or else one with a usual name. */
static const char *main_script(const struct outline *outline, const cJSON *manifest, bool is_built)
{
    const cJSON *bin = json_get(manifest, "bin");
    const char *named = cJSON_GetStringValue(cJSON_IsObject(bin) ? json_first(bin) : bin);

    named = named ? named : json_text(manifest, "main");
    if (named && (is_built || outline_has(outline, named)))
        return text_starts_with(named, "./") ? named + 2 : named;
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        if (outline_has(outline, scripts[i]))
            return scripts[i];
    return NULL;
}

static bool is_for_node(const char *program)
{
    const char *extension = strrchr(program, '.');

    return text_equal(program, "node") || strstr(program, "node_modules/") ||
           (extension && word_is_among(extension, ".js .mjs .cjs"));
}

static void choose_command(struct outline *outline, const cJSON *manifest, const char *node)
{
    struct arena *arena = outline->arena;
    const char *script = main_script(outline, manifest, outline->steps.count > 0);
    const char *start = node_script(outline, ".", "start");
    struct strings words = node_command(outline, ".", "start");

    if (words.count > 0 && !is_for_node(words.items[0]))
        words.count = 0;
    *list_push(arena, &outline->command) = node;
    for (size_t i = 0; i < words.count; i++)
        if (i > 0 || !text_equal(words.items[i], "node"))
            *list_push(arena, &outline->command) = words.items[i];
    if (words.count > 0)
        return;
    if (start)
        outline_todo(outline, "the start script needs npm or a shell: say in command what to run")
            ->quoted = strings_split(arena, start, "\n");
    else if (script)
        *list_push(arena, &outline->command) = path_join(arena, "/app", script);
    else
        outline_todo(outline, "package.json has no start script: say in command what to run");
}

static void add_build(struct outline *outline)
{
    struct arena *arena = outline->arena;
    struct outline_step *step = list_push(arena, &outline->steps);

    step->title = "The project's build script.";
    *list_push(arena, outline->npm ? &step->uses : &step->packages) = "npm";
    step->files = outline->files;
    step->lines = strings_split(arena, "cp -R /app /out/app\ncd /out/app\nnpm run build", "\n");
    *list_push(arena, &step->lines) = node_modules_removal(outline, "/out/app");
}

/* As with ts-node, or nodemon. */
static bool starts_with_dev_tool(struct outline *outline)
{
    const char *script = node_script(outline, ".", "start");
    struct strings words = strings_split(outline->arena, script ? script : "", " ");
    struct error ignored;

    if (words.count == 0)
        return false;

    const cJSON *lock = load(outline, "package-lock.json", &ignored);
    if (lock ? !json_get(provider_of(lock, words.items[0]), "dev")
             : !json_get(json_get(manifest_in(outline, "."), "devDependencies"), words.items[0]))
        return false;
    outline_note(outline, "the start script runs %s, so the image has the development dependencies",
                 text_printable(words.items[0]).s);
    return true;
}

/* The version that .nvmrc or .node-version asks for, if Debian has another; or "". */
static const char *other_version(struct outline *outline)
{
    const char *file = outline_has(outline, ".nvmrc") ? ".nvmrc" : ".node-version";
    const char *text = outline_read(outline, file), *number = text + (*text == 'v');
    const char *version = arena_copy(outline->arena, number, strspn(number, "0123456789."));

    if (*version)
        outline_add(outline, &outline->used, file);
    else if (*text)
        outline_pass_over(outline, file, "it does not begin with a version's number");
    return text_equal(version, DEBIAN_NODE) ? "" : version;
}

bool node_survey(struct outline *outline)
{
    struct arena *arena = outline->arena;

    if (!outline_has(outline, "package.json"))
        return false;

    const char *version = other_version(outline);
    if (*version) {
        outline->base = arena_printf(arena, "node:%s-slim", version);
        outline->allow = image_allowances(arena, outline->base);
    } else {
        *list_push(arena, &outline->packages) = "nodejs";
    }
    *list_push(arena, &outline->files) = (struct spec_file){.from = ".", .to = "/app"};
    outline->workdir = "/app";
    node_settle(outline, ".", starts_with_dev_tool(outline), true);
    if (node_script(outline, ".", "build"))
        add_build(outline);
    choose_command(outline, manifest_in(outline, "."),
                   *version ? "/usr/local/bin/node" : "/usr/bin/node");
    return true;
}
