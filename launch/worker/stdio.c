/* The run's stdin, stdout and stderr, joined to the guest's without ever blocking. */
#include "launch/worker/stdio.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

void stdio_open(struct stdio *stdio, bool wants_terminal)
{
    struct stat out = {0};
    struct stat errors = {0};

    /* A job whose application never reads must not be stopped for being in the background. */
    signal(SIGTTIN, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    fstat(STDOUT_FILENO, &out);
    fstat(STDERR_FILENO, &errors);
    *stdio = (struct stdio){.input_is_terminal = isatty(STDIN_FILENO)};
    stdio->sinks[WIRE_STDIN] = sink_open_source(STDIN_FILENO);
    stdio->sinks[WIRE_STDOUT] = sink_open(STDOUT_FILENO);
    stdio->sinks[WIRE_STDERR] = sink_open(STDERR_FILENO);
    if (wants_terminal)
        stdio->layout = WIRE_LAYOUT_TERMINAL;
    else if (out.st_dev == errors.st_dev && out.st_ino == errors.st_ino)
        stdio->layout = WIRE_LAYOUT_MERGED;
}

void stdio_watch(const struct stdio *stdio, const struct session *session, struct pollfd *watches)
{
    bool wants_input = session_input_room(session) > 0 && !stdio->is_in_background;

    watches[WIRE_STDIN] = (struct pollfd){wants_input ? STDIN_FILENO : -1, POLLIN, 0};
    for (size_t i = WIRE_STDOUT; i < WIRE_STREAMS; i++) {
        const struct session_stream *stream = &session->streams[i];
        bool has_output = stream->waiting.size && !stream->has_no_reader;

        watches[i] = (struct pollfd){has_output ? stdio->sinks[i].fd : -1, POLLOUT, 0};
    }
}

static bool read_input(struct stdio *stdio, struct session *session, short events,
                       struct error *err)
{
    char data[WIRE_PAYLOAD_MAX];
    size_t room = session_input_room(session);

    if (room == 0)
        return true;
    ssize_t count = sink_read(&stdio->sinks[WIRE_STDIN], data, room);
    bool is_refused = count < 0 && errno == EIO && stdio->input_is_terminal;

    stdio->is_in_background = is_refused && !(events & POLLHUP);
    if (stdio->is_in_background)
        return true;
    /* A terminal that hung up, and the stdin that nohup leaves, are simply at their end. */
    if (count < 0 && errno != EBADF && !is_refused)
        return errno == EAGAIN || error_system(err, "can't read stdin");
    session_send_input(session, (struct bytes){data, (size_t)LARGER(count, 0)});
    return true;
}

static bool write_output(const struct sink *sink, struct session_stream *stream, const char *name,
                         struct error *err)
{
    ssize_t count = sink_write(sink, buffer_bytes(&stream->waiting));

    if (count >= 0)
        buffer_consume(&stream->waiting, (size_t)count);
    if (count >= 0 || errno == EAGAIN)
        return true;
    stream->has_no_reader = true;
    return errno == EPIPE || errno == ECONNRESET || error_system(err, "can't write to %s", name);
}

bool stdio_serve(struct stdio *stdio, struct session *session, const struct pollfd *watches,
                 struct error *err)
{
    stdio->is_in_background = false;
    if (watches[WIRE_STDIN].revents &&
        !read_input(stdio, session, watches[WIRE_STDIN].revents, err))
        return false;
    for (enum wire_stream i = WIRE_STDOUT; i < WIRE_STREAMS; i++)
        if (watches[i].revents && !write_output(&stdio->sinks[i], &session->streams[i],
                                                i == WIRE_STDOUT ? "stdout" : "stderr", err))
            return false;
    return true;
}
