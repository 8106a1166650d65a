/* The run's stdin, stdout and stderr, joined to the guest's without ever blocking. */
#include "launch/worker/stdio.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* So much is filtered for a terminal at a time. */
#define SHOWN_MAX (16 * KIB)

void stdio_open(struct stdio *stdio, bool wants_terminal, bool has_only_stderr)
{
    struct stat out = {0};
    struct stat errors = {0};

    /* A job whose application never reads must not be stopped for being in the background. */
    signal(SIGTTIN, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    fstat(STDOUT_FILENO, &out);
    fstat(STDERR_FILENO, &errors);
    *stdio = (struct stdio){.has_only_stderr = has_only_stderr};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        stdio->is_terminal[fd] = isatty(fd);
        stdio->screens[fd].is_full = wants_terminal;
    }
    source_open(&stdio->source);
    stdio->sinks[WIRE_STDOUT] = sink_open(STDOUT_FILENO);
    stdio->sinks[WIRE_STDERR] = sink_open(STDERR_FILENO);
    if (wants_terminal)
        stdio->layout = WIRE_LAYOUT_TERMINAL;
    else if (!has_only_stderr && out.st_dev == errors.st_dev && out.st_ino == errors.st_ino)
        stdio->layout = WIRE_LAYOUT_MERGED;
}

/* An init of version 1, or one with a terminal, does not say when the application reads. */
static bool only_offers(const struct stdio *stdio, const struct session *session)
{
    return !session->reads_input && session->guest.wire_version > 1 &&
           stdio->layout != WIRE_LAYOUT_TERMINAL;
}

static bool has_output(const struct stdio *stdio, const struct session *session,
                       enum wire_stream which)
{
    const struct session_stream *stream = &session->streams[which];

    if (stdio->has_only_stderr && which != WIRE_STDERR)
        return false;
    if (stdio->is_terminal[which] && stdio->shown.size > 0)
        return stdio->shown_on == which;
    return stream->waiting.size > 0 && !stream->has_no_reader;
}

void stdio_watch(const struct stdio *stdio, const struct session *session, struct pollfd *watches)
{
    bool wants_input = session_input_room(session) > 0 && !stdio->is_in_background &&
                       !stdio->has_only_stderr && stdio->source.offer.size == 0;

    watches[WIRE_STDIN] = (struct pollfd){wants_input ? STDIN_FILENO : -1, POLLIN, 0};
    for (enum wire_stream i = WIRE_STDOUT; i < WIRE_STREAMS; i++)
        watches[i] =
            (struct pollfd){has_output(stdio, session, i) ? stdio->sinks[i].fd : -1, POLLOUT, 0};
}

/* The guest is not told of an end, since it has not had all. */
static bool give_up_input(struct session *session, struct error *err)
{
    session->streams[WIRE_STDIN].has_ended = true;
    return error_system(err, "can't read stdin");
}

static bool read_input(struct stdio *stdio, struct session *session, short events,
                       struct error *err)
{
    char data[WIRE_PAYLOAD_MAX];
    size_t room = session_input_room(session);

    if (room == 0)
        return true;
    ssize_t count =
        (only_offers(stdio, session) ? source_peek : source_consume)(&stdio->source, data, room);
    bool is_refused = count < 0 && errno == EIO && stdio->is_terminal[WIRE_STDIN];

    stdio->is_in_background = is_refused && !(events & POLLHUP);
    if (stdio->is_in_background)
        return true;
    /* A terminal that hung up, and the stdin that nohup leaves, are simply at their end. */
    if (count < 0 && errno != EBADF && !is_refused)
        return errno == EAGAIN || give_up_input(session, err);
    session_send_input(session, (struct bytes){data, (size_t)LARGER(count, 0)});
    return true;
}

static void take_offer(struct stdio *stdio, struct session *session)
{
    char data[WIRE_PAYLOAD_MAX];
    size_t size = source_take_offer(&stdio->source, data);

    if (size > 0 && size <= session_input_room(session))
        session_send_input(session, (struct bytes){data, size});
}

static struct buffer *next_output(struct stdio *stdio, struct buffer *waiting,
                                  enum wire_stream which)
{
    if (!stdio->is_terminal[which])
        return waiting;
    if (stdio->shown.size == 0) {
        size_t size = SMALLER(waiting->size, SHOWN_MAX);

        screen_filter(&stdio->screens[which], (struct bytes){waiting->data, size}, &stdio->shown);
        buffer_consume(waiting, size);
        stdio->shown_on = which;
    }
    return &stdio->shown;
}

static bool write_output(struct stdio *stdio, struct session_stream *stream, enum wire_stream which,
                         struct error *err)
{
    struct buffer *text = next_output(stdio, &stream->waiting, which);
    ssize_t count = sink_write(&stdio->sinks[which], buffer_bytes(text));

    if (count >= 0)
        buffer_consume(text, (size_t)count);
    if (count >= 0 || errno == EAGAIN)
        return true;
    stream->has_no_reader = true;
    if (text == &stdio->shown)
        buffer_clear(text);
    return errno == EPIPE || errno == ECONNRESET || (errno == EIO && stdio->is_terminal[which]) ||
           error_system(err, "can't write to %s", which == WIRE_STDOUT ? "stdout" : "stderr");
}

bool stdio_serve(struct stdio *stdio, struct session *session, const struct pollfd *watches,
                 struct error *err)
{
    stdio->is_in_background = false;
    if (stdio->source.offer.size > 0 && session->reads_input)
        take_offer(stdio, session);
    if (watches[WIRE_STDIN].revents &&
        !read_input(stdio, session, watches[WIRE_STDIN].revents, err))
        return false;
    for (enum wire_stream i = WIRE_STDOUT; i < WIRE_STREAMS; i++)
        if (watches[i].revents && has_output(stdio, session, i) &&
            !write_output(stdio, &session->streams[i], i, err))
            return false;
    return true;
}

void stdio_finish(struct stdio *stdio)
{
    for (enum wire_stream i = WIRE_STDOUT; i < WIRE_STREAMS; i++) {
        AUTO_BUFFER struct buffer text = {0};
        struct pollfd watch = {stdio->sinks[i].fd, POLLOUT, 0};

        screen_restore(&stdio->screens[i], &text);
        if (text.size > 0 && poll(&watch, 1, 0) > 0)
            sink_write(&stdio->sinks[i], buffer_bytes(&text));
    }
}
