/* hutch-host: the operator's commands and the launcher's chores, none of which faces a guest. */
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "launch/audit/crash.h"
#include "launch/chore.h"
#include "launch/data/format.h"
#include "launch/data/input.h"
#include "launch/handover.h"
#include "launch/hints/console.h"
#include "launch/host/survey.h"
#include "launch/network/setup.h"
#include "launch/network/token.h"
#include "launch/snapshot/migration.h"
#include "launch/snapshot/restore.h"
#include "launch/snapshot/save.h"
#include "launch/snapshot/warm.h"
#include "verify/key.h"

/* The first list comes from the file names in launch/commands/, and holds the second. */
#define LAUNCH_COMMAND(name) extern const struct command launch_command_##name;
#include "launch-commands.inc"
#undef LAUNCH_COMMAND

#define LAUNCH_COMMAND(name) &launch_command_##name,

static const struct command *const guest_commands[] = {
#include "guest-commands.inc"
    NULL,
};

static bool make_audit_key(char **unused, struct error *err)
{
    AUTO_WIPE struct secret_key key = {0};

    (void)unused;
    return key_load_host(KEY_AUDIT, &key, err);
}

static const struct {
    const char *name;
    bool (*perform)(char **arguments, struct error *err);
} chores[] = {
    {"host", host_write},
    {"key", make_audit_key},
    {"crash", audit_note_crash},
    {"input", input_disk_write},
    {"volume", volume_format},
    {"console", console_show},
    {"hint", console_hint},
    {"gate-setup", gate_setup_write},
    {"identity", token_write},
    {"warm-save", warm_save},
    {"warm-load", warm_load},
    {"warm-share", warm_share},
    {"checkpoint", save_for_run},
    {"checkpoint-keep", save_to_keep},
    {"checkpoint-stop", save_to_stop},
    {"rollback", restore_for_rollback},
    {"resume", restore_for_resume},
    {"saved-input", restore_inputs},
    {"restore", migration_restore},
    {"recover", migration_recover},
};

static int do_chore(const char *name, const char *report, char **arguments)
{
    struct error err = {ERROR_USAGE, .message = "hutch-host has no such chore"};

    for (size_t i = 0; i < COUNT_OF(chores) && sodium_init() >= 0; i++)
        if (text_equal(chores[i].name, name) && chores[i].perform(arguments, &err))
            return STATUS_FINE;
    if (write((int)strtol(report, NULL, 10), &err, sizeof err) < 0)
        error_print(&err);
    return STATUS_FAILED;
}

/* Messages send people to `hutch`, unless the launcher is installed without it. */
static const char *program_name(const struct command *const *commands, const char *word)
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
    const struct command *commands[] = {
#include "launch-commands.inc"
        NULL,
    };
    struct command handed_over[COUNT_OF(commands)];

    if (argc > 3 && text_equal(argv[1], CHORE_OPTION))
        return do_chore(argv[2], argv[3], argv + 4);
    for (size_t i = 0; commands[i]; i++) {
        if (!command_find(guest_commands, commands[i]->name))
            continue;
        handed_over[i] = *commands[i];
        handed_over[i].run = handover_to_launcher;
        commands[i] = &handed_over[i];
    }
    return command_main(program_name(commands, argc > 1 ? argv[1] : NULL), commands, argv);
}
