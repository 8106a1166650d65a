/* Finding out at build time what would otherwise be "not found" at the first boot. */
#include <string.h>

#include "base/folder.h"
#include "base/suggest.h"
#include "base/text.h"
#include "builder/debian/supplier.h"
#include "builder/root/assembly.h"
#include "builder/root/loader.h"
#include "builder/tree/content.h"

/* Init's own, unless `env` gives another. */
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Linux reads this much of a script's first line, and follows this many interpreters. */
#define FIRST_LINE_MAX 256
#define INTERPRETERS_MAX 5

/* What is missing most often, since any Debian system has it and so no package asks for it. */
static const struct {
    const char *name, *remedy;
} essentials[] = {
    {"sh", "add dash to `packages`, and shell to `allow`"},
    {"bash", "add bash to `packages`, and shell to `allow`"},
    {"env", "add coreutils to `packages`, or put the interpreter before the script in `command`"},
    {"perl", "add perl-base to `packages`"},
    {"ld-linux-x86-64.so.2", "add libc6 to `packages`, or link the program statically"},
    {"ld-musl-x86_64.so.1", "add musl to `packages`, or link the program statically"},
};

static bool check_program(const struct assembly *assembly, const char *name, const char *role,
                          unsigned depth, struct error *err);

/* The root's own package that ships a program or library with WANTED's name, or NULL. */
static const char *shipped_by(const struct assembly *assembly, const char *wanted)
{
    LIST_EACH (package, &assembly->packages)
        TREE_EACH (node, package->files)
            if (node->type != NODE_FOLDER && !strstr(node->path, "/share/") &&
                text_equal(node->name, tree_last_name(wanted)))
                return arena_printf(assembly->arena, "%s has %s", package->name,
                                    text_printable(node_path_from(node, package->files) - 1).s);
    return NULL;
}

static bool suggest_remedy(const struct assembly *assembly, const char *wanted, struct error *err)
{
    const struct build *build = assembly->build;
    const char *shipped = shipped_by(assembly, wanted);

    if (shipped)
        return error_help(err, "the package %s: check the path, and `remove`", shipped);

    for (size_t i = 0; i < COUNT_OF(essentials); i++)
        if (text_equal(tree_last_name(wanted), essentials[i].name))
            return error_help(err, "%s", essentials[i].remedy);

    const char *package = debian_supplier(build->arena, build->store, build->lock, wanted);
    return package ? error_help(err, "add %s to `packages`", package)
                   : error_help(err, "add it with `files`, a build step or a package");
}

static bool refuse_absent(const struct assembly *assembly, const char *path, const char *role,
                          struct error *err)
{
    const char *slash = strrchr(path, '/');
    const struct node *folder =
        tree_resolve(assembly->tree, slash ? path_parent(assembly->arena, path) : "/usr/bin");
    struct suggestion suggestion = {.typed = tree_last_name(path)};

    for (const struct node *other = folder ? node_children(folder) : NULL; other;
         other = other->next)
        if (tree_resolve(assembly->tree, other->path))
            suggestion_consider(&suggestion, other->name);
    error_set(err, ERROR_MISSING, "%s, %s, is not in the root%s", role, text_printable(path).s,
              suggestion.best ? arena_printf(assembly->arena, "; did you mean %s?",
                                             text_printable(suggestion.best).s)
                              : "");
    return suggest_remedy(assembly, path, err);
}

static bool check_libraries(const struct assembly *assembly, const struct node *program,
                            struct error *err)
{
    struct linkage linkage;

    if (!loader_link(assembly->tree, program, sources_variable(assembly->root, "LD_LIBRARY_PATH"),
                     &linkage, err))
        return false;
    if (!linkage.missing)
        return true;
    error_set(err, ERROR_MISSING, "%s needs %s, which is not in the root",
              text_printable(linkage.needed_by->path).s, text_printable(linkage.missing).s);
    return suggest_remedy(assembly, linkage.missing, err);
}

static bool check_script(const struct assembly *assembly, const struct node *script, unsigned depth,
                         struct error *err)
{
    const char *name = arena_text(assembly->arena, text_printable(script->path).s);
    char line[FIRST_LINE_MAX + 1] = {0};

    if (!content_read_at(script, line, SMALLER(script->size, FIRST_LINE_MAX), 0, err))
        return false;
    line[strcspn(line, "\n")] = '\0';
    if (text_starts_with(line, "\xef\xbb\xbf#!") ||
        (text_starts_with(line, "#!") && strchr(line, '\r'))) {
        error_set(err, ERROR_INVALID, "the script %s %s, so Linux can't find its interpreter", name,
                  *line == '#' ? "has Windows line ends" : "starts with a byte order mark");
        return error_help(err, "save it as plain UTF-8 with LF line ends");
    }

    struct strings words = strings_split(assembly->arena, line + 2, " \t");
    if (!text_starts_with(line, "#!") || words.count == 0) {
        error_set(err, ERROR_INVALID, "%s is neither a program nor a script that starts with #!",
                  name);
        return error_help(err, "put its interpreter before it in `command`");
    }

    const char *role = arena_printf(assembly->arena, "the interpreter of %s", name);
    bool is_through_env = text_ends_with(words.items[0], "/env") && words.count == 2;
    return check_program(assembly, words.items[0], role, depth + 1, err) &&
           (!is_through_env || check_program(assembly, words.items[1], role, depth + 1, err));
}

/* The path by which NAME would be run, or NULL if it is a bare name that PATH does not have. */
static const char *locate(const struct assembly *assembly, const char *name)
{
    const char *search = sources_variable(assembly->root, "PATH");
    struct strings folders = strings_split(assembly->arena, search ? search : DEFAULT_PATH, ":");

    if (strchr(name, '/'))
        return path_join(assembly->arena, assembly->root->workdir, name);
    LIST_EACH (folder, &folders) {
        const char *path = path_join(assembly->arena, *folder, name);
        if (tree_resolve(assembly->tree, path))
            return path;
    }
    LIST_EACH (folder, &folders)
        if (mounts_cover(assembly->spec, *folder))
            return path_join(assembly->arena, *folder, name);
    return NULL;
}

static bool check_program(const struct assembly *assembly, const char *name, const char *role,
                          unsigned depth, struct error *err)
{
    const char *path = locate(assembly, name);
    const struct node *program = path ? tree_resolve(assembly->tree, path) : NULL;
    struct elf elf;

    if (path && mounts_cover(assembly->spec, path))
        return true;
    if (!program)
        return refuse_absent(assembly, path ? path : name, role, err);
    if (depth > INTERPRETERS_MAX)
        return error_set(err, ERROR_INVALID, "%s is a script in a loop of scripts", role);
    if (program->type != NODE_FILE)
        return error_set(err, ERROR_INVALID, "%s, %s, is a folder", role, text_printable(path).s);
    if (!(program->mode & 0111)) {
        error_set(err, ERROR_INVALID, "%s, %s, is not executable", role, text_printable(path).s);
        return error_help(err,
                          "run `chmod +x` on it, or put its interpreter before it in `command`");
    }
    if (!elf_read(assembly->arena, program, &elf, err))
        return false;
    if (elf.is_elf && !elf.is_native)
        return error_set(err, ERROR_INVALID, "%s, %s, was not built for 64-bit x86", role,
                         text_printable(path).s);
    return elf.is_elf ? check_libraries(assembly, program, err)
                      : check_script(assembly, program, depth, err);
}

const struct node *command_resolve(const struct assembly *assembly)
{
    const struct strings *command = &assembly->root->command;
    const char *path = command->count > 0 ? locate(assembly, command->items[0]) : NULL;

    return path ? tree_resolve(assembly->tree, path) : NULL;
}

bool command_confirm(struct assembly *assembly, struct error *err)
{
    const struct strings *command = &assembly->root->command;

    if (assembly->spec->executor.is_given)
        return !assembly->spec->executor.python.is_given ||
               check_program(assembly, "python3", "the executor's Python", 0, err);
    if (command->count == 0)
        return error_set(err, ERROR_INVALID, "neither the spec nor its base gives a command");
    return check_program(assembly, command->items[0], "the command", 0, err);
}
