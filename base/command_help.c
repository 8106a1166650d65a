/* What --help prints. */
#include <stdio.h>
#include <string.h>

#include "base/command.h"
#include "base/text.h"

const char *const command_group_titles[GROUP_COUNT] = {
    [GROUP_WRITE] = "Write a spec",
    [GROUP_BUILD] = "Build and examine images",
    [GROUP_TRUST] = "Sign and trust",
    [GROUP_RUN] = "Run",
    [GROUP_DRIVE] = "Drive a run step by step",
    [GROUP_SHIP] = "Ship",
    [GROUP_HOST] = "Look after this host",
};

const char *option_synopsis(struct arena *arena, const struct command_option *option)
{
    return arena_printf(arena, "%s--%s%s%s%s",
                        option->letter ? arena_printf(arena, "-%c, ", option->letter) : "",
                        option->name, option->value ? " " : "", option->value ? option->value : "",
                        option->repeats ? "..." : "");
}

void command_print_overview(const char *program, const struct command *const *commands)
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
