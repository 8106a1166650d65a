/* The user's terminal, whose settings only the supervisor touches. */
#pragma once

#include <stdbool.h>
#include <termios.h>

#include "guest/wire.h"

/* Starts as {0}. */
struct terminal {
    bool is_raw;
    struct termios saved;
};

/* Setting another job's terminal would stop the supervisor, and with it the run's limits. */
bool terminal_is_ours(void);

/* If stdin is a terminal, it passes each key on as it is, until terminal_restore(). */
void terminal_make_raw(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);

struct wire_terminal terminal_size(void);
