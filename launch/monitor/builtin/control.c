/* Asking hutch-monitor things. */
#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/monitor/builtin/builtin.h"

bool builtin_ask(struct monitor_control *control, struct monitor_request request, const int *fd,
                 struct error *err)
{
    request.number = control->questions + 1;
    if (!fd_send(control->fd, (struct bytes){(const char *)&request, sizeof request}, fd,
                 fd ? 1 : 0))
        return error_system(err, "can't reach the monitor");
    control->questions++;
    return true;
}

/* An answer is sent in one piece, and so arrives in one. */
static bool take_answer(int socket, unsigned seconds, struct monitor_answer *answer_out)
{
    return fd_await(socket, POLLIN, seconds) &&
           recv(socket, answer_out, sizeof *answer_out, MSG_DONTWAIT) == sizeof *answer_out;
}

bool builtin_hear(struct monitor_control *control, unsigned patience_seconds,
                  struct monitor_answer *answer, struct error *err)
{
    /* One that was too slow for earlier questions answers those first, each of them once. */
    while (take_answer(control->fd, patience_seconds, answer) &&
           answer->number == control->answers + 1) {
        answer->refusal[sizeof answer->refusal - 1] = '\0';
        if (++control->answers == control->questions)
            return !*answer->refusal ||
                   error_set(err, ERROR_FAILED, "%s", text_printable(answer->refusal).s);
    }
    return error_set(err, ERROR_FAILED, "the monitor gave no answer");
}
