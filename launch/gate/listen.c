/* Listen grants. */
#include "launch/gate/listen.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "launch/gate/budget.h"
#include "launch/gate/dial.h"

void listen_start(struct gate *gate)
{
    for (size_t i = 0; i < gate->plan.grants.count; i++) {
        int *listener = &gate->grants[i].listener;
        if (*listener >= 0 && !gate_watch(gate, *listener, EPOLLIN, SOURCE_LISTENER, i))
            fd_close(listener);
    }
}

void listen_stop(struct gate *gate)
{
    for (size_t i = 0; i < gate->plan.grants.count; i++)
        gate_unwatch(gate, gate->grants[i].listener);
}

static uint16_t free_number(const struct gate *gate)
{
    for (size_t number = LINK_STREAMS_PER_SIDE; number < LINK_STREAM_COUNT; number++)
        if (!gate->streams[number])
            return (uint16_t)number;
    return 0;
}

/* The guest hears of a connection only once it is admitted and recorded. */
static void offer(struct gate *gate, struct gate_stream *stream, int fd)
{
    struct gate_event event = stream_event(stream, "accept", NULL);
    bool is_attached = dial_attach(gate, stream, fd);
    const char *refusal =
        gate->rules.active & stream->uses ? budget_admit(gate, stream) : "grant-not-in-force";

    if (refusal) {
        event = stream_event(stream, "denied", refusal);
        record_and_explain(&gate->plan, &event);
    } else if (is_attached && record_event(&gate->plan, &event)) {
        link_frames_put(&gate->link.frames, LINK_OPEN, stream->number,
                        (struct bytes){(const char *)&stream->destination.port, sizeof(uint16_t)});
        return;
    }
    streams_drop(gate, stream);
}

void listen_accept(struct gate *gate, size_t grant)
{
    union socket_address from = {0};
    socklen_t size = sizeof from;
    int fd = accept4(gate->grants[grant].listener, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    uint16_t number = free_number(gate);

    if (fd < 0 || number == 0) {
        fd_close(&fd);
        return;
    }
    struct address client = address_from_socket(&from);
    struct gate_stream *stream = streams_create(gate, number);

    stream->grant = &gate->plan.grants.items[grant];
    stream->uses = GRANT_BIT(grant);
    stream->hello = HELLO_ABSENT;
    stream->destination.port = (uint16_t)stream->grant->port;
    snprintf(stream->destination.host.s, sizeof(struct host_name), "%s",
             address_text(&client, 0).s);
    offer(gate, stream, fd);
}
