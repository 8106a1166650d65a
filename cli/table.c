/* Every command of hutch. */
#include "cli/table.h"

#include "cli/handover.h"

/* The lists come from the file names in cli/commands/ and launch/commands/. */
#define COMMAND(name) extern const struct command command_##name;
#define LAUNCH_COMMAND(name) extern const struct command launch_command_##name;
#include "cli-commands.inc"
#include "launch-commands.inc"
#undef COMMAND
#undef LAUNCH_COMMAND

#define COMMAND(name) &command_##name,
#define LAUNCH_COMMAND(name) &launch_command_##name,

static const struct command *const own_commands[] = {
#include "cli-commands.inc"
    NULL,
};

static const struct command *const launcher_commands[] = {
#include "launch-commands.inc"
    NULL,
};

const struct command *const *table_of_commands(void)
{
    static const struct command *commands[COUNT_OF(own_commands) + COUNT_OF(launcher_commands)];
    static struct command handed_over[COUNT_OF(launcher_commands)];
    size_t count = 0;

    for (; own_commands[count]; count++)
        commands[count] = own_commands[count];
    for (size_t i = 0; launcher_commands[i]; i++) {
        if (command_find(own_commands, launcher_commands[i]->name))
            continue;
        handed_over[i] = *launcher_commands[i];
        handed_over[i].run = handover_to_launcher;
        commands[count++] = &handed_over[i];
    }
    return commands;
}
