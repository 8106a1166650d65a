/* Messages for people, on stderr. Whatever a terminal would act on is escaped. */
#pragma once

#include <stdbool.h>

#include "base/attributes.h"
#include "base/sink.h"

/* "hutch: TEXT". Further lines are indented, so that no text can pass for a message of its own. */
void message_note(const char *format, ...) PRINTF_LIKE(1);
#define message_warning(...) message_note("warning: " __VA_ARGS__)

/* An indented line that belongs to the message before it. */
void message_detail(const char *format, ...) PRINTF_LIKE(1);

/* Whether FD is a terminal that understands control sequences, and whether it wants colour. */
bool message_is_terminal(int fd);
bool message_wants_colour(int fd);

/* Shows a line on the terminal that the next status or message replaces. NULL erases it. */
void message_status(const char *text);

/* From now on messages go to SINK, and are dropped while it is full. NULL means stderr again. */
void message_never_wait(const struct sink *sink);
