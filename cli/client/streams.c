/* One call, joined to stdin, stdout and stderr. The parent keeps the time, so this may wait. */
#include "cli/client/streams.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/drive/protocol.h"

/* The terminal is another job's, so it is left alone for this long. */
#define BACKGROUND_MS 200

static bool hear_parent(struct caller *caller, struct error *err)
{
    size_t room = sizeof(struct wire_header) + WIRE_PAYLOAD_MAX;
    ssize_t size = recv(CLIENT_FD_PARENT, buffer_reserve(&caller->wire.queue, room), room, 0);

    if (size <= 0)
        return error_set(err, ERROR_FAILED, "hutch has gone");
    buffer_commit(&caller->wire.queue, (size_t)size);
    return true;
}

bool streams_take_request(struct client_streams *streams, struct error *err)
{
    const struct buffer *request = &streams->caller.wire.queue;

    streams->caller.wire.fd = CLIENT_FD_CALL;
    if (!hear_parent(&streams->caller, err))
        return false;
    for (size_t at = sizeof(struct wire_header); at < request->size;
         at += strlen(request->data + at) + 1) {
        streams->has_input |= request->data[at] == CALL_HAS_INPUT;
        streams->has_terminal |= request->data[at] == CALL_TERMINAL;
    }
    return true;
}

void streams_open(struct client_streams *streams)
{
    signal(SIGTTIN, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    source_open(&streams->source);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        streams->is_terminal[fd] = isatty(fd);
        streams->screens[fd].is_full = streams->has_terminal;
        if (fd != STDIN_FILENO)
            streams->sinks[fd] = sink_open(fd);
    }
}

/* A reader that has stalled, as a pager does, keeps no signal from the command. */
static bool write_all(struct client_streams *streams, enum wire_stream which, struct bytes data,
                      struct error *err)
{
    const struct sink *sink = &streams->sinks[which];

    while (data.size > 0) {
        struct pollfd watches[] = {{sink->fd, POLLOUT, 0}, {CLIENT_FD_PARENT, POLLIN, 0}};

        if (poll(watches, COUNT_OF(watches), -1) > 0 && watches[1].revents) {
            if (!hear_parent(&streams->caller, err))
                return false;
            caller_flush(&streams->caller);
        }

        ssize_t count = sink_write(sink, data);
        if (count < 0 && errno != EAGAIN)
            return error_system(err, "can't write the call's output");
        data = count < 0 ? data : (struct bytes){data.data + count, data.size - (size_t)count};
    }
    return true;
}

static bool show(struct client_streams *streams, enum wire_stream which, struct bytes data,
                 struct error *err)
{
    AUTO_BUFFER struct buffer shown = {0};

    if (!streams->is_terminal[which])
        return write_all(streams, which, data, err);
    screen_filter(&streams->screens[which], data, &shown);
    return write_all(streams, which, buffer_bytes(&shown), err);
}

static bool take_frame(struct client_streams *streams, const struct frame *frame, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes data = frame->payload;

    if (streams->take && frame->type == CALL_STDOUT)
        return streams->take(streams->context, data, err);
    if (streams->is_copy && frame->type != CALL_STDERR && frame->type != CALL_NOTE)
        return error_set(err, ERROR_INVALID, "the guest sent what was not asked for");
    streams->has_value |= frame->type == CALL_VALUE;
    streams->has_figure |= frame->type == CALL_FIGURE;
    if (frame->type == CALL_NOTE)
        message_note("the guest says: %s",
                     text_printable(arena_copy(&arena, data.data, data.size)).s);
    else if (frame->type != CALL_FIGURE)
        return show(streams,
                    frame->type == CALL_STDOUT || frame->type == CALL_VALUE ? WIRE_STDOUT
                                                                            : WIRE_STDERR,
                    data, err);
    return true;
}

static bool hear_guest(struct client_streams *streams, struct error *err)
{
    struct frame frame = {.type = CALL_STDOUT};

    wire_receive(&streams->caller.wire);
    while (frame.type)
        if (!caller_next(&streams->caller, &frame, err) ||
            (frame.type && !take_frame(streams, &frame, err)))
            return false;
    return true;
}

/* Until the command reads, stdin is only peeked at, and so left whole to whoever shares it. */
static bool send_input(struct client_streams *streams, bool *is_in_background_out,
                       struct error *err)
{
    static char data[WIRE_PAYLOAD_MAX];
    bool only_offers = !streams->caller.is_read && !streams->has_terminal && !streams->is_copy;
    size_t room = caller_input_room(&streams->caller);
    ssize_t count = (only_offers ? source_peek : source_consume)(&streams->source, data, room);

    *is_in_background_out = count < 0 && errno == EIO && streams->is_terminal[WIRE_STDIN];
    if (count < 0 && errno != EBADF)
        return errno == EAGAIN || *is_in_background_out || error_system(err, "can't read stdin");
    caller_send_input(&streams->caller, (struct bytes){data, (size_t)LARGER(count, 0)});
    streams->has_input = count > 0;
    return true;
}

static void take_offer(struct client_streams *streams)
{
    static char data[WIRE_PAYLOAD_MAX];
    size_t size = source_take_offer(&streams->source, data);

    if (size > 0)
        caller_send_input(&streams->caller, (struct bytes){data, size});
}

static bool take_turn(struct client_streams *streams, bool *is_in_background, struct error *err)
{
    enum { WATCH_STDIN, WATCH_CALL, WATCH_PARENT, WATCHES };
    struct caller *caller = &streams->caller;
    short events = caller_flush(caller);
    bool wants_input = streams->has_input && !*is_in_background && caller_input_room(caller) > 0 &&
                       streams->source.offer.size == 0;
    bool awaits_copy = streams->is_copy && !wants_input;
    struct pollfd watches[WATCHES] = {
        [WATCH_STDIN] = {wants_input ? STDIN_FILENO : -1, POLLIN, 0},
        [WATCH_CALL] = {caller->wire.fd, events, 0},
        [WATCH_PARENT] = {CLIENT_FD_PARENT, POLLIN, 0},
    };
    int ready = poll(watches, WATCHES,
                     *is_in_background ? BACKGROUND_MS : (awaits_copy ? CALLER_SILENCE_MS : -1));

    *is_in_background = false;
    if (ready == 0 && awaits_copy)
        return error_set(err, ERROR_FAILED, "the guest has been silent for %s",
                         units_duration(CALLER_SILENCE_MS).s);
    if ((watches[WATCH_STDIN].revents && !send_input(streams, is_in_background, err)) ||
        (watches[WATCH_PARENT].revents && !hear_parent(caller, err)) ||
        (watches[WATCH_CALL].revents & ~POLLOUT && !hear_guest(streams, err)))
        return false;
    if (caller->is_read && streams->source.offer.size > 0)
        take_offer(streams);
    return true;
}

static void restore_screens(struct client_streams *streams)
{
    struct error ignored;

    for (enum wire_stream i = WIRE_STDOUT; i < WIRE_STREAMS; i++) {
        AUTO_BUFFER struct buffer text = {0};

        screen_restore(&streams->screens[i], &text);
        (void)write_all(streams, i, buffer_bytes(&text), &ignored);
    }
}

bool streams_show_file(struct client_streams *streams, int fd, enum wire_stream which,
                       struct error *err)
{
    static char data[WIRE_PAYLOAD_MAX];
    ssize_t count = 0;

    while ((count = read(fd, data, sizeof data)) > 0)
        if (!show(streams, which, (struct bytes){data, (size_t)count}, err))
            return false;
    restore_screens(streams);
    return count == 0 || error_system(err, "can't read the run's output");
}

bool streams_serve(struct client_streams *streams, struct error *err)
{
    bool is_in_background = false;
    bool is_fine = true;

    while (is_fine && !streams->caller.is_done)
        is_fine = take_turn(streams, &is_in_background, err);
    if (is_fine && streams->has_value)
        is_fine = show(streams, WIRE_STDOUT, bytes_of_text("\n"), err);
    restore_screens(streams);
    if (streams->has_figure)
        message_note(
            "figures are not shown here: save one with savefig(), and get it with `hutch cp`");
    return is_fine;
}
