/* The script of a RUN instruction, cut into the commands that follow one another in it. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct shell_token {
    const char *text; /* as it is written */
    bool is_operator; /* such as |, ||, > or 2>&1 */
};

struct shell_command {
    struct LIST_OF(struct shell_token) tokens;
    bool has_substitution; /* $(...) or backquotes */
};

struct shell_commands LIST_OF(struct shell_command);

/*
 * Cuts at &&, semicolons and line ends; if, then, elif, else and fi each count as a command. It is
 * false for a script with a loop, a group, a heredoc, a job in the background or an open quote.
 */
MUST_USE bool shell_cut(struct arena *arena, const char *script, struct shell_commands *out);

/* The command on one line. */
const char *shell_command_text(struct arena *arena, const struct shell_command *command);
