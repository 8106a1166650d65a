/* The user's terminal. */
#include "launch/run/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool terminal_is_ours(void)
{
    pid_t owner = tcgetpgrp(STDIN_FILENO);

    return owner <= 0 || owner == getpgrp();
}

void terminal_make_raw(struct terminal *terminal)
{
    if (terminal->is_raw || !terminal_is_ours() || tcgetattr(STDIN_FILENO, &terminal->saved) < 0)
        return;

    struct termios raw = terminal->saved;
    cfmakeraw(&raw);
    terminal->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

void terminal_restore(struct terminal *terminal)
{
    /* Unread input is dropped: a guest can make a terminal type answers meant for the shell. */
    if (terminal->is_raw && terminal_is_ours())
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
    terminal->is_raw = false;
}

struct wire_terminal terminal_size(void)
{
    struct winsize size = {0};

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0)
            return (struct wire_terminal){size.ws_row, size.ws_col};
    return (struct wire_terminal){24, 80};
}
