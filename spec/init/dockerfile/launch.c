/* How the last stage starts: its command, variables, ports and volumes. */
#include <strings.h>

#include "spec/init/dockerfile/translator.h"
#include "spec/shell_words.h"

#define VOLUMES_MAX 4 /* as in a spec */
#define PORT_MAX 65535

static struct strings words_from(struct strings words, size_t first)
{
    return first < words.count
               ? (struct strings){words.items + first, words.count - first, words.count - first}
               : (struct strings){0};
}

static void append_all(struct arena *arena, struct strings *to, struct strings words)
{
    LIST_EACH (word, &words)
        *list_push(arena, to) = *word;
}

/* The shell form gets a shell only if it needs one. False if it ignores further arguments. */
static bool read_start(struct translator *translator, const struct instruction *instruction,
                       struct strings *words)
{
    struct arena *arena = translator->arena;
    const char *text = instruction->text;

    translator->instruction = instruction;
    if (!translator_may_disclose(translator, text) || dockerfile_json_form(arena, text, words))
        return true;
    *words = (struct strings){0};
    if (text[0] == '[' && (text_ends_with(text, "]") || text[1] == '"')) {
        translator_mark(translator, NULL,
                        "this is not JSON, so Docker would hand it to a shell; "
                        "a list needs straight double quotes and commas");
        return true;
    }
    if (shell_words_split(arena, text_starts_with(text, "exec ") ? text + strlen("exec ") : text,
                          words) &&
        !word_is_among(words->items[0], "cd . source exec"))
        return false;
    *words = (struct strings){0};
    append_all(arena, words,
               translator->stage->shell.count > 0 ? translator->stage->shell
                                                  : strings_split(arena, "/bin/sh -c", " "));
    *list_push(arena, words) = text;
    return strstr(text, "$@") || strstr(text, "$*");
}

/* Without the programs that only start the next one. */
static struct strings unwrapped(struct translator *translator, struct strings words)
{
    const char *program = basename(words.items[0]);
    size_t skipped = 0;

    if (word_is_among(program, "tini dumb-init") ||
        (words.count > 1 && text_equal(program, "uvx") &&
         strings_contain(&translator->stage->python.names, words.items[1])))
        skipped = 1;
    else if (words.count > 2 && (word_is_among(program, "gosu su-exec") ||
                                 (word_is_among(program, "uv poetry pipenv pdm") &&
                                  text_equal(words.items[1], "run"))))
        skipped = 2;
    while (skipped > 0 && skipped < words.count &&
           word_is_among(words.items[skipped], "-- -g -s --no-sync --frozen --locked --no-dev"))
        skipped++;
    if (skipped == 0 || skipped == words.count || words.items[skipped][0] == '-')
        return words;
    translator_pass_over(translator, program, "hutch's init starts the program, as its user");
    words = words_from(words, skipped);
    if (!text_ends_with(words.items[0], ".py") || !text_equal(program, "uv"))
        return words;

    struct strings with_python = strings_split(translator->arena, "python3", " ");
    append_all(translator->arena, &with_python, words);
    return with_python;
}

/* npm start and the like, as the program that they come down to, if that is plain. */
static struct strings without_npm(struct translator *translator, struct strings words)
{
    const struct stage *stage = translator->stage;
    const char *manifest =
        files_local_path(translator, &stage->files,
                         guest_path(translator->arena, stage->workdir, "package.json"), false);
    const char *folder = manifest ? path_parent(translator->arena, manifest) : stage->node.folder;
    size_t name = words.count > 2 && text_equal(words.items[1], "run") ? 2 : 1;

    if (words.count <= name || !word_is_among(words.items[0], "npm yarn pnpm") || !folder)
        return words;

    bool is_npm = text_equal(words.items[0], "npm");
    struct strings script = node_command(translator->outline, folder, words.items[name]);
    struct strings arguments = words_from(words, name + 1);

    /* Up to a --, npm takes options for itself, and one may choose another workspace's script. */
    if (arguments.count > 0 && text_equal(arguments.items[0], "--"))
        arguments = words_from(arguments, 1);
    else if (is_npm && arguments.count > 0)
        return words;
    if (script.count > 0) {
        translator_note(translator,
                        "command is what package.json has for %s, so that npm need not run",
                        words.items[name]);
    } else if (is_npm) {
        return words;
    } else if (node_script(translator->outline, folder, words.items[name])) {
        script = strings_split(translator->arena, "npm run", " ");
        *list_push(translator->arena, &script) = words.items[name];
        if (arguments.count > 0)
            *list_push(translator->arena, &script) = "--";
    } else {
        translator_mark(translator, NULL,
                        "npm takes the place of %s, and package.json has no such script; say in "
                        "command what to run",
                        words.items[0]);
        return words;
    }
    append_all(translator->arena, &script, arguments);
    return script;
}

static struct strings after_base_entrypoint(struct translator *translator, struct strings words)
{
    const struct image_facts *facts = &translator->stage->facts;
    struct strings all =
        strings_split(translator->arena, facts->entrypoint ? facts->entrypoint : "", " ");
    bool is_script = !strchr(words.items[0], '/') && (text_ends_with(words.items[0], ".js") ||
                                                      text_ends_with(words.items[0], ".mjs"));

    if (text_equal(facts->family, "node") && (is_script || words.items[0][0] == '-'))
        *list_push(translator->arena, &all) = "node";
    else if (words.items[0][0] == '-' && all.count == 0)
        translator_mark(
            translator, NULL,
            "these are arguments for the base's entry point; put that at the start of command");
    else if (!facts->is_plain)
        translator_note(
            translator,
            "command replaces the base's entry point too; if that matters, put it first");
    append_all(translator->arena, &all, words);
    return all;
}

static void settle_command(struct translator *translator)
{
    const struct stage *stage = translator->stage;
    struct outline *outline = translator->outline;
    struct strings words = {0}, more = {0};
    bool takes_more = !stage->entrypoint.instruction ||
                      read_start(translator, stage->entrypoint.instruction, &words);

    if (stage->cmd.instruction && takes_more) {
        (void)read_start(translator, stage->cmd.instruction, &more);
    } else if (stage->cmd.instruction) {
        translator->instruction = stage->cmd.instruction;
        translator_pass_over(translator, "CMD", "the shell form of ENTRYPOINT ignores it");
    }
    outline->takes_arguments =
        takes_more && words.count > 0 && more.count == 0 && stage->ports.count == 0;
    append_all(translator->arena, &words, more);
    if (words.count == 0) {
        if (stage->facts.is_plain)
            outline_todo(outline, "%s has no CMD or ENTRYPOINT: say in command what to run",
                         translator->request->name);
        return;
    }
    if (!stage->entrypoint.instruction)
        words = after_base_entrypoint(translator, words);
    words = without_npm(translator, unwrapped(translator, words));

    const char *path = guest_path(translator->arena, stage->workdir, words.items[0]);
    if (strchr(words.items[0], '/'))
        words.items[0] = outline->pip && path_is_pythons(translator, path) &&
                                 text_ends_with(path_parent(translator->arena, path), "/bin")
                             ? basename(path)
                             : path;
    if (text_equal(words.items[0], "python") && strings_contain(&outline->packages, "python3"))
        words.items[0] = "python3";
    if (translator_may_disclose(translator, strings_join(translator->arena, &words, " ")))
        outline->command = words;
}

/* Without the folders of virtual environments, since pip installs in /usr/local. */
static const char *search_path(struct translator *translator, const char *value)
{
    struct strings folders = strings_split(translator->arena, value, ":"), kept = {0};
    struct outline *outline = translator->outline;

    LIST_EACH (folder, &folders) {
        if (outline->npm && text_ends_with(*folder, "node_modules/.bin"))
            *folder =
                guest_path(translator->arena, node_modules_parent(outline), "node_modules/.bin");
        if (!outline->pip || !path_is_pythons(translator, *folder))
            *list_push(translator->arena, &kept) = *folder;
    }
    value = strings_join(translator->arena, &kept, ":");
    if (!translator->stage->facts.is_plain && !text_equal(value, DEFAULT_PATH))
        outline_note(outline, "PATH replaces the base's, which was taken to be the usual one");
    return value;
}

static void settle_env(struct translator *translator)
{
    struct outline *outline = translator->outline;

    LIST_EACH (variable, &translator->stage->variables) {
        const char *name = variable->name, *value = variable->value;

        if (!variable->is_env)
            continue;
        if (text_equal(name, "PATH"))
            value = search_path(translator, value);
        if (variable_steers_installer(name) || (text_equal(name, "VIRTUAL_ENV") && outline->pip) ||
            (text_equal(name, "PATH") && text_equal(value, DEFAULT_PATH))) {
            outline_pass_over(outline, arena_printf(translator->arena, "ENV %s", name),
                              REASON_INSTALLER);
        } else if (!variable_has_plain_name(name)) {
            outline_todo(outline, "a variable's name takes letters, digits and _, and %s has more",
                         text_printable(name).s);
        } else if (variable->is_withheld || outline_repeats_withheld(outline, value)) {
            outline_grant(outline, name, "env", name);
            outline_note(outline,
                         "%s looks like a credential, so it became a grant, and its value is given "
                         "at launch",
                         name);
        } else {
            *list_push(translator->arena, &outline->env) = (struct spec_variable){name, value};
        }
    }
}

static void settle_ports(struct translator *translator)
{
    struct outline *outline = translator->outline;
    struct strings ports = {0};

    LIST_EACH (written, &translator->stage->ports) {
        const char *text = arena_copy(translator->arena, *written, strcspn(*written, "/"));
        const char *protocol = *written + strlen(text);
        uint64_t port = 0;

        if (*protocol && strcasecmp(protocol, "/tcp") != 0)
            outline_todo(outline, "EXPOSE %s: a listen grant carries only TCP",
                         text_printable(*written).s);
        else if (!text_to_number(text, &port) || port == 0 || port > PORT_MAX)
            outline_todo(outline, "EXPOSE %s: add a listen grant for each port that is used",
                         text_printable(*written).s);
        else
            outline_add(outline, &ports, arena_printf(translator->arena, "%u", (unsigned)port));
    }
    LIST_EACH (port, &ports)
        outline_grant(outline,
                      ports.count == 1 ? "port" : arena_printf(translator->arena, "port-%s", *port),
                      "listen", *port);
    outline->is_server = ports.count > 0;
}

static void settle_volumes(struct translator *translator)
{
    struct outline *outline = translator->outline;
    size_t count = 0;

    LIST_EACH (path, &translator->stage->volumes) {
        if (word_is_among(*path, "/tmp /var/tmp /run /var/run"))
            outline_pass_over(outline, arena_printf(translator->arena, "VOLUME %s", *path),
                              "it is writable in every run");
        else if (stage_has_copies_in(translator, translator->stage, *path))
            outline_todo(outline,
                         "VOLUME %s: a volume starts empty, and would hide the files there; move "
                         "them, and add a volume grant",
                         *path);
        else if (count++ >= VOLUMES_MAX)
            outline_todo(outline, "VOLUME %s: a spec may have four volumes; let some share one",
                         *path);
        else
            outline_grant(outline, basename(*path), "volume", *path);
    }
}

void settle_launch(struct translator *translator)
{
    translator->outline->workdir = translator->stage->workdir;
    settle_command(translator);
    settle_ports(translator);
    settle_volumes(translator);
    settle_env(translator);
    if (!translator->stage->facts.is_plain && translator->stage->ports.count == 0)
        outline_note(translator->outline,
                     "if the base serves a port or keeps a volume, add a grant for it");
    outline_note(translator->outline,
                 "the program runs as an ordinary user on a read-only root, and "
                 "reaches no other host until the spec has an egress grant");
}
