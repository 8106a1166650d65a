/*
 * hutch: serves the commands that an editor, a hook or an agent starts all the time, and hands over
 * the rest. Loading the builder's libraries takes twenty times as long as linting a spec.
 */
#include "base/folder.h"
#include "base/text.h"
#include "cli/handover.h"
#include "launch/run/usage.h"

extern const struct command command_init, command_lint, command_lsp, command_schema,
    launch_command_exec, command_eval, command_cp, launch_command_wait;

static const struct command *const own_commands[] = {
    &command_init,   &command_lint,        &command_lsp,
    &command_schema, &launch_command_exec, &command_eval,
    &command_cp,     &launch_command_wait, NULL};

/* A name in both lists is the builder's, which prepares what the launcher then needs. */
static const struct route {
    const char *command, *program;
} routes[] = {
#define COMMAND(name) {#name, "hutch-build"},
#define LAUNCH_COMMAND(name) {#name, "hutch-launch"},
#include "cli-commands.inc"
#include "launch-commands.inc"
    {NULL, "hutch-build"}, /* for help and misspelt names, which need the whole table */
};

static bool asks_for_help(char **words)
{
    while (*words && !text_equal(*words, "--help") && !text_equal(*words, "-h"))
        words++;
    return *words;
}

/* Most runs have nothing to unpack or rebuild, and are spared the loading of the builder. */
static bool is_plain_run(char **words)
{
    static const struct command run = RUN_COMMAND(NULL);
    AUTO_ARENA struct arena arena = {0};
    struct invocation call = {.command = &run, .arena = &arena, .argv = words};
    struct error ignored;

    return text_equal(words[0], run.name) && command_parse(&call, &ignored) && !call.wants_help &&
           !option_given(&call, "rebuild") && folder_exists(call.operands.items[0]);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    const struct route *route = routes;
    struct error err;

    if (command_find(own_commands, name))
        return command_main("hutch", own_commands, argv);
    while (route->command && (!text_equal(route->command, name) || asks_for_help(argv)))
        route++;

    char **words = argv + (argc > 0);
    if (!handover(is_plain_run(words) ? "hutch-launch" : route->program, words, &err))
        error_print(&err);
    return text_equal(name, "run") || text_equal(name, "resume") || text_equal(name, "fork")
               ? RUN_STATUS_FAILED
               : STATUS_FAILED;
}
