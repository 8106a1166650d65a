/* The end of a guest's console, and what that tells the user. */
#include "launch/worker/console.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"

/* Room for a panic's report, or for the kernel's note on who it killed for memory. */
#define CONSOLE_KEPT (sizeof((struct worker_summary *)NULL)->console - 1)

/* Reading costs the host time outside the run's ceilings, so a flood is left unread. */
#define CONSOLE_READ_MAX (4 * MIB)

/* Enough for a panic's report, and few enough to read. */
#define CONSOLE_LINES 50

void console_read(struct console *console)
{
    static const char sign[] = "Out of memory";
    struct buffer *tail = &console->tail;

    while (console->fd >= 0) {
        ssize_t count =
            recv(console->fd, buffer_reserve(tail, CONSOLE_KEPT), CONSOLE_KEPT, MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN)
            return;
        buffer_commit(tail, (size_t)LARGER(count, 0));
        console->has_shown_lack_of_memory |=
            memmem(tail->data, tail->size, sign, strlen(sign)) != NULL;
        buffer_consume(tail, tail->size - SMALLER(tail->size, CONSOLE_KEPT));
        console->total += (uint64_t)LARGER(count, 0);
        if (count <= 0 || console->total > CONSOLE_READ_MAX)
            fd_close(&console->fd);
    }
}

void console_summarize(struct bytes tail, struct worker_summary *summary)
{
    size_t from = tail.size;
    size_t length = 0;

    for (unsigned lines = 0; from > 0 && tail.size - from < CONSOLE_KEPT; from--)
        if (tail.data[from - 1] == '\n' && ++lines > CONSOLE_LINES)
            break;
    for (size_t i = from; i < tail.size; i++)
        if (tail.data[i] != '\r' && tail.data[i] != '\0')
            summary->console[length++] = tail.data[i];
    summary->console[length] = '\0';
}

void console_close(struct console *console)
{
    fd_close(&console->fd);
    buffer_free(&console->tail);
    console->total = 0;
}
