/* Listen grants. */
#include "launch/gate/listen.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/gate/budget.h"
#include "launch/gate/dial.h"

/* VALUE is "PORT", for loopback, or "ADDRESS:PORT". The port 0 lets the host choose one. */
static bool parse_binding(const char *value, struct address *address_out, uint16_t *port_out)
{
    AUTO_ARENA struct arena arena = {0};
    const char *colon = strrchr(value, ':');
    char *host = colon ? arena_copy(&arena, value, (size_t)(colon - value)) : NULL;
    uint64_t port;

    if (host && host[0] == '[' && text_ends_with(host, "]"))
        host = arena_copy(&arena, host + 1, strlen(host) - 2);
    else if (host && strchr(host, ':'))
        return false;
    if (!text_to_number(colon ? colon + 1 : value, &port) || port > UINT16_MAX)
        return false;
    *port_out = (uint16_t)port;
    return address_parse(host && !text_equal(host, "localhost") ? host : "127.0.0.1", address_out);
}

bool listen_bind(struct gate *gate, size_t grant, const char *value, struct error *err)
{
    const struct grant *declared = &gate->plan.grants.items[grant];
    const int yes = 1;
    struct address address;
    uint16_t port;

    if (!parse_binding(value, &address, &port)) {
        error_record(err, ERROR_USAGE, "\"%s\" is no address to listen on",
                     text_printable(value).s);
        return error_help(err, "write a port, such as 8080, or 0.0.0.0:8080 or [::1]:8080");
    }
    union socket_address local = address_to_socket(&address, port);
    socklen_t size = sizeof local;
    int fd = socket(local.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    gate->grants[grant].listener = fd;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0 ||
        bind(fd, &local.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &local.any, &size) < 0)
        return error_system(err, "can't listen on %s", address_text(&address, port).s);

    struct address_text bound = address_text(&address, ntohs(local.v4.sin_port));
    struct gate_event event = {
        .name = "listen", .grant = declared, .port = (uint16_t)declared->port, .address = bound.s};
    if (!record_event(&gate->plan, &event))
        return error_set(err, ERROR_FAILED, "the record can't be written");
    record_notice(arena_printf(&gate->arena, "%s: listening on %s", declared->name, bound.s));
    return true;
}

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
