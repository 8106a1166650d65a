/* hutch exec: runs a command in a live run whose image has an executor. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "launch/drive/client.h"
#include "launch/grants/value_source.h"
#include "launch/run/run.h"

static void add_terminal(struct arena *arena, struct buffer *parts)
{
    struct wire_terminal size = terminal_size();
    const char *kind = getenv("TERM");

    request_add_part(parts, CALL_TERMINAL, arena_printf(arena, "%u %u", size.rows, size.columns));
    request_add_part(parts, CALL_VARIABLE, arena_printf(arena, "TERM=%.64s", kind ? kind : "dumb"));
}

static bool add_literal(const char *given, struct buffer *parts, struct error *err)
{
    const char *sign = strchr(given, '=');

    if (!sign || sign == given)
        return error_set(err, ERROR_USAGE, "--env needs NAME=VALUE");
    if (value_source_exists(sign + 1))
        return error_set(err, ERROR_USAGE,
                         "--env would set the text \"%s\", and not what that holds",
                         text_printable(sign + 1).s) ||
               error_help(err,
                          "use --env-from; for that very text, put it in a variable and name that");
    request_add_part(parts, CALL_VARIABLE, given);
    return true;
}

static bool add_from_source(struct arena *arena, const char *given, const struct strings *literals,
                            struct buffer *parts, struct error *err)
{
    const char *sign = strchr(given, '=');
    const char *value = NULL;

    if (!sign || sign == given || !value_source_is_valid(sign + 1))
        return error_set(err, ERROR_USAGE, "--env-from needs NAME=env:VARIABLE or NAME=file:PATH");

    const char *name = arena_copy(arena, given, (size_t)(sign - given));
    LIST_EACH (literal, literals)
        if (text_starts_with(*literal, arena_printf(arena, "%s=", name)))
            return error_set(err, ERROR_USAGE, "both --env and --env-from set %s",
                             text_printable(name).s);
    if (!value_source_read_variable(arena, sign + 1, &value, err))
        return error_wrap(err, "--env-from %s", text_printable(name).s);
    request_add_part(parts, CALL_VARIABLE, arena_printf(arena, "%s=%s", name, value));
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer parts = {0};
    struct strings variables = option_values(call, "env");
    struct strings sources = option_values(call, "env-from");

    if (call->trailing.count == 0 || call->operands.count > 1)
        return error_set(err, ERROR_USAGE, "exec needs a run, then --, and then a command");
    LIST_EACH (argument, &call->trailing)
        request_add_part(&parts, CALL_ARGUMENT, *argument);
    if (option_given(call, "tty"))
        add_terminal(call->arena, &parts);
    LIST_EACH (variable, &variables)
        if (!add_literal(*variable, &parts, err))
            return false;
    LIST_EACH (source, &sources)
        if (!add_from_source(call->arena, *source, &variables, &parts, err))
            return false;
    if (option_given(call, "workdir"))
        request_add_part(&parts, CALL_FOLDER, option_value(call, "workdir"));
    request_add_part(&parts, CALL_HAS_INPUT, "");
    return drive_like_program(call, CALL_EXEC, buffer_bytes(&parts), err);
}

const struct command launch_command_exec = {
    .name = "exec",
    .group = GROUP_DRIVE,
    .summary = "run a command in a live run",
    .operands = "RUN -- COMMAND [ARGUMENT...]",
    .description =
        "The run's image needs an `executor`. This behaves like the command itself: stdin,\n"
        "stdout, stderr, signals and the exit status pass through, and several may run at\n"
        "once. If it is killed or runs out of time, so is the command's process group.\n"
        "The status is 124 at the timeout, 125 if hutch refused or failed, and 126 or 127\n"
        "if the command could not be run or found.",
    .examples = "hutch exec box -- ls -l /tmp\n"
                "hutch exec box --workdir /repo --timeout 5m -- make test\n"
                "hutch exec box --tty -- bash",
    .options =
        (const struct command_option[]){
            OPTION_TIMEOUT,
            {"tty", NULL, "give the command a terminal", 't', false},
            {"workdir", "FOLDER", "start in this folder of the guest", 0, false},
            {"env", "NAME=VALUE", "set a variable, which the guest can read", 0, true},
            {"env-from", "NAME=SOURCE", "the same, from env:VARIABLE or file:PATH", 0, true},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .takes_trailing = true,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
