/* The part of commands that the launcher does without: picking one from a table, and help. */
#include <stdio.h>
#include <string.h>

#include "base/command.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/version.h"

const char *const command_group_titles[GROUP_COUNT] = {
    [GROUP_WRITE] = "Write a spec",
    [GROUP_BUILD] = "Build and examine images",
    [GROUP_TRUST] = "Sign and trust",
    [GROUP_RUN] = "Run",
    [GROUP_SHIP] = "Ship",
    [GROUP_HOST] = "Look after this host",
};

bool option_wants_json(const struct invocation *call)
{
    return text_equal(option_value(call, "format"), "json");
}

const char *operand_or(const struct invocation *call, size_t index, const char *fallback)
{
    return index < call->operands.count ? call->operands.items[index] : fallback;
}

const char *option_synopsis(struct arena *arena, const struct command_option *option)
{
    return arena_printf(arena, "%s--%s%s%s%s",
                        option->letter ? arena_printf(arena, "-%c, ", option->letter) : "",
                        option->name, option->value ? " " : "", option->value ? option->value : "",
                        option->repeats ? "..." : "");
}

static void print_overview(const char *program, const struct command *const *commands)
{
    printf("usage: %s COMMAND [OPTION]... [OPERAND]...\n", program);
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        size_t listed = 0;
        for (const struct command *const *at = commands; *at; at++) {
            if ((*at)->group != group)
                continue;
            if (listed++ == 0)
                printf("\n%s:\n", command_group_titles[group]);
            printf("  %-12s%s\n", (*at)->name, (*at)->summary);
        }
    }
    printf("\n`%s COMMAND --help` describes one command.\n", program);
}

const char *command_synopsis(struct arena *arena, const char *program,
                             const struct command *command)
{
    return arena_printf(arena, "%s %s%s%s%s", program, command->name,
                        command->options ? " [OPTION]..." : "", command->operands ? " " : "",
                        command->operands ? command->operands : "");
}

void command_help(struct buffer *out, const char *program, const struct command *command)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings examples =
        strings_split(&arena, command->examples ? command->examples : "", "\n");

    buffer_printf(out, "usage: %s\n\n%s\n", command_synopsis(&arena, program, command),
                  command->description);
    EACH_OPTION (option, command) {
        const char *synopsis = option_synopsis(&arena, option);
        buffer_printf(out, "%s  %-24s%s%s\n", option == command->options ? "\nOptions:\n" : "",
                      synopsis, strlen(synopsis) > 22 ? "\n                          " : "",
                      option->help);
    }
    LIST_EACH (example, &examples)
        buffer_printf(out, "%s  %s\n", example == examples.items ? "\nExamples:\n" : "", *example);
}

static void print_help(const char *program, const struct command *command)
{
    AUTO_BUFFER struct buffer help = {0};

    command_help(&help, program, command);
    fputs(buffer_text(&help), stdout);
}

static bool suggest_option(const struct invocation *call, struct error *err)
{
    if (!call->unknown_option || !text_starts_with(call->unknown_option, "--"))
        return false;

    struct suggestion suggestion = {.typed = call->unknown_option + 2};
    EACH_OPTION (option, call->command) {
        struct strings choices =
            strings_split(call->arena, option->value ? option->value : "", "|");

        if (choices.count > 1 && strings_contain(&choices, suggestion.typed))
            return error_help(err, "did you mean --%s %s?", option->name, suggestion.typed);
        suggestion_consider(&suggestion, option->name);
    }
    return suggestion.best && error_help(err, "did you mean --%s?", suggestion.best);
}

static bool dispatch(const char *program, const struct command *const *commands,
                     struct invocation *call, struct error *err)
{
    const char *name = call->argv[0];
    bool wants_help = command_word_is_help(name) || text_equal(name, "help");

    if (text_equal(name, "--version") || text_equal(name, "version")) {
        printf("%s %s\n", program, HUTCH_VERSION);
        return true;
    }
    if (!name || (wants_help && !call->argv[1])) {
        print_overview(program, commands);
        call->status = name ? STATUS_FINE : STATUS_FAILED;
        return true;
    }
    struct suggestion suggestion = {.typed = call->argv[wants_help]};
    call->command = command_find(commands, suggestion.typed);
    if (!call->command) {
        for (; *commands; commands++)
            suggestion_consider(&suggestion, (*commands)->name);
        error_set(err, ERROR_USAGE, "there is no command %s", text_printable(suggestion.typed).s);
        return suggestion.best && error_help(err, "did you mean %s?", suggestion.best);
    }
    if (!wants_help && !command_parse(call, err))
        return suggest_option(call, err);
    if (!wants_help && !call->wants_help)
        return call->command->run(call, err);
    print_help(program, call->command);
    return true;
}

int command_main(const char *program, const struct command *const *commands, char **argv)
{
    return command_main_with(program, commands, argv, dispatch);
}
