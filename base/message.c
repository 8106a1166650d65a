/* Messages for people, on stderr. Whatever a terminal would act on is escaped. */
#include "base/message.h"

#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static atomic_bool status_is_shown;
static const struct sink *impatient_stderr;

static bool fd_is_writable(int fd)
{
    return poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) > 0;
}

void message_never_wait(const struct sink *sink)
{
    impatient_stderr = sink;
}

__attribute__((format(printf, 2, 0))) static void say(const char *prefix, const char *format,
                                                      va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer out = {0};

    buffer_vprintf(&text, format, arguments);
    if (atomic_exchange(&status_is_shown, false))
        buffer_append_text(&out, ERASE_LINE);
    for (const char *line = buffer_text(&text); *line; prefix = "  ") {
        size_t length = strcspn(line, "\n");
        buffer_append_text(&out, prefix);
        text_append_printable(&out, line, length);
        buffer_append_text(&out, "\n");
        line += length + (line[length] == '\n');
    }
    if (!impatient_stderr)
        fputs(buffer_text(&out), stderr);
    else if (fd_is_writable(impatient_stderr->fd))
        sink_write(impatient_stderr, buffer_bytes(&out));
}

void message_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("hutch: ", format, arguments);
    va_end(arguments);
}

void message_detail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("  ", format, arguments);
    va_end(arguments);
}

bool message_is_terminal(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && terminal && strcmp(terminal, "dumb") != 0;
}

bool message_wants_colour(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    return message_is_terminal(fd) && !(no_colour && *no_colour);
}

void message_status(const char *text)
{
    /* Wrapping is off while the line is drawn: a wrapped line could not be erased. */
    if (text)
        fprintf(stderr, ERASE_LINE "\033[?7l%s\033[?7h", text_printable(text).s);
    else if (status_is_shown)
        fputs(ERASE_LINE, stderr);
    status_is_shown = text != NULL;
}
