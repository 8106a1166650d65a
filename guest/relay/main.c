/* The relay's event loop. Init starts it with the port's path, and waits for a byte on stdout. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "guest/relay/relay.h"

enum {
    EVENTS_PER_TURN = 64,
    DESCRIPTORS_MAX = 2 * LINK_STREAM_COUNT,

    /* How long the relay outlives the application if no gate answers its greeting. */
    UNANSWERED_MS = 5000,
};

/* After SIGTERM the relay sends what programs wrote, and then asks whether that has arrived. */
static enum { RUNNING, DRAINING, FLUSHING } phase;

static uint64_t ended_at;
static int epoll;
static int signals;

void relay_need(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "hutch: the relay can't %s: %s\n", what, strerror(errno));
        exit(1);
    }
}

bool relay_watch(int fd, uint32_t events, enum relay_source source, uint32_t index)
{
    struct epoll_event event = {.events = events, .data.u64 = (uint64_t)source << 32 | index};

    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0 ||
           (errno == EEXIST && epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &event) == 0);
}

void relay_unwatch(int fd)
{
    epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL);
}

uint64_t relay_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void handle_named(const struct link_header *header, const char *payload)
{
    size_t name_size = strnlen(payload, header->size) + 1;

    if (name_size > header->size)
        return;
    const char *rest = payload + name_size;
    size_t size = header->size - name_size;

    if (header->type == LINK_FILE)
        files_write(payload, rest, size);
    else if (header->type == LINK_ROUTE)
        routes_open(payload, rest, size, false);
    else
        resolver_answer(
            header->stream,
            size > 0 ? routes_open(payload, rest, size, header->type == LINK_PUBLIC_ANSWER) : 0);
}

static void handle_frame(const struct link_header *header, const char *payload)
{
    static bool is_ready;

    switch (header->type) {
    case LINK_ANSWER:
    case LINK_PUBLIC_ANSWER:
    case LINK_ROUTE:
    case LINK_FILE:
        handle_named(header, payload);
        break;
    case LINK_RECORDS:
        resolver_answer_records(header->stream, payload, header->size);
        break;
    case LINK_READY:
        relay_need(is_ready || write(STDOUT_FILENO, "\n", 1) == 1, "report to init");
        is_ready = true;
        break;
    case LINK_FLUSH:
        exit(0);
    default:
        streams_hear_gate(header, payload);
    }
}

/* SIGHUP follows a rollback: the gate has forgotten every stream. */
static void handle_signal(void)
{
    struct signalfd_siginfo signal;

    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGHUP) {
        streams_drop_all();
        port_greet();
        phase = phase == RUNNING ? RUNNING : DRAINING;
    } else if (phase == RUNNING) {
        port_send(LINK_DRAIN, 0, NULL, 0);
        ended_at = relay_milliseconds();
        phase = DRAINING;
    }
}

static void dispatch(const struct epoll_event *event)
{
    uint32_t index = (uint32_t)event->data.u64;

    switch ((enum relay_source)(event->data.u64 >> 32)) {
    case SOURCE_PORT:
        if (event->events != EPOLLOUT && !port_read(handle_frame)) {
            streams_drop_all();
            routes_close_all();
        }
        break;
    case SOURCE_SIGNAL:
        handle_signal();
        break;
    case SOURCE_DNS:
        resolver_read();
        break;
    case SOURCE_DNS_LISTENER:
        resolver_accept();
        break;
    case SOURCE_DNS_CONNECTION:
        resolver_read_connection((int)index, event->events);
        break;
    case SOURCE_SYNS:
        syns_read();
        break;
    case SOURCE_ROUTE:
        routes_accept(index);
        break;
    case SOURCE_STREAM:
        streams_hear_socket((uint16_t)index, event->events);
        break;
    }
}

static void start(const char *port)
{
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGHUP);
    sigaddset(&wanted, SIGTERM);
    epoll = epoll_create1(0);
    signals = signalfd(-1, &wanted, SFD_NONBLOCK);
    relay_need(sigprocmask(SIG_SETMASK, &wanted, NULL) == 0 &&
                   setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS_MAX, DESCRIPTORS_MAX}) ==
                       0 &&
                   relay_watch(signals, EPOLLIN, SOURCE_SIGNAL, 0),
               "start");
    port_open(port);
    port_greet();
    port_flush();
    routes_start();
    syns_start();
    resolver_start();
}

static bool has_given_up(void)
{
    return phase != RUNNING &&
           (!port_is_open() ||
            (port_is_greeting() && relay_milliseconds() >= ended_at + UNANSWERED_MS));
}

int main(int argc, char **argv)
{
    struct epoll_event events[EVENTS_PER_TURN];

    relay_need(argc == 2, "find its port");
    start(argv[1]);
    for (int wait_ms = 0; !has_given_up();) {
        int count = epoll_wait(epoll, events, EVENTS_PER_TURN, wait_ms);

        for (int i = 0; i < count; i++)
            dispatch(&events[i]);
        wait_ms = streams_take_turns();
        if (wait_ms < 0 && phase != RUNNING && port_is_greeting())
            wait_ms = UNANSWERED_MS;
        if (phase == DRAINING && !streams_are_sending() && count > 0) {
            wait_ms = 0;
        } else if (phase == DRAINING && !streams_are_sending()) {
            port_send(LINK_FLUSH, 0, NULL, 0);
            port_flush();
            phase = FLUSHING;
        }
    }
    return 0;
}
