/* The end of a guest's console, with whatever its monitor said, and what that tells the user. */
#pragma once

#include "base/buffer.h"
#include "launch/worker/protocol.h"

/* Starts as {.fd = SOCKET}. */
struct console {
    int fd; /* -1 at its end, or after a flood */
    struct buffer tail;
    uint64_t total;
    bool has_shown_lack_of_memory; /* this console or an earlier one of the run */
};

/* Takes what has arrived. */
void console_read(struct console *console);

/* Fills in `console`. */
void console_summarize(struct bytes tail, struct worker_summary *summary);

void console_close(struct console *console);
