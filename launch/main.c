/* hutch-launch: the supervisor of each run, and the commands of whoever operates a host. */
#include <malloc.h>

#include "base/command.h"
#include "base/process.h"

/* The list comes from the file names in launch/commands/. */
#define LAUNCH_COMMAND(name) extern const struct command launch_command_##name;
#include "launch-commands.inc"
#undef LAUNCH_COMMAND

static const struct command *const commands[] = {
#define LAUNCH_COMMAND(name) &launch_command_##name,
#include "launch-commands.inc"
    NULL,
};

/* Messages send people to `hutch`, unless the launcher is installed without it. */
static const char *program_name(const char *word)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;
    struct error ignored;

    return word && command_find(commands, word) && process_sibling(&arena, "hutch", &path, &ignored)
               ? "hutch"
               : "hutch-launch";
}

int main(int argc, char **argv)
{
    /* A heap for each thread would keep what a start has freed for as long as its guest runs. */
    mallopt(M_ARENA_MAX, 1);
    return command_main(program_name(argc > 1 ? argv[1] : NULL), commands, argv);
}
