/* Copies between programs' sockets and the link, each stream within its own credit. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "guest/relay/relay.h"

enum {
    /* How long a connection from the host waits for the application first to open its port. */
    STARTUP_MS = 60 * 1000,
    RETRY_MS = 50,

    /* A program that has not taken up its connection by then has stopped waiting for it. */
    ADMITS_MAX = 10,

    /* Streams that programs have ended are checked this often, or once there are so many new ones.
     */
    ORPHANS_MS = 500,
    ORPHANS_BURST = 64,
};

enum relay_stream_state {
    FREE,
    DIALING,   /* a program's connection awaits the gate */
    ACCEPTING, /* and then the kernel */
    RETRYING,  /* one from the host awaits the application's port */
    CONNECTING,
    OPEN,
    CLOSED
};

static struct relay_stream {
    enum relay_stream_state state;
    int fd;
    uint16_t port;          /* of the application, for a connection from the host */
    uint16_t tries;         /* to connect to it, or to accept a program's connection */
    uint32_t credit;        /* bytes that may go to the gate */
    uint32_t owed;          /* bytes that the program has been given since credit last went back */
    struct relay_ends ends; /* for one from the host, only once it has ended */
    char *held;             /* what the program's socket had no room for */
    size_t held_size;
    bool may_read, has_hung_up, is_shut;
    bool has_ended, gate_has_ended, gate_has_closed;
    bool is_abandoned;
} streams[LINK_STREAM_COUNT];

static struct relay_syn syns[LINK_STREAMS_PER_SIDE];
static size_t dialed_count; /* no stream above these has been used */

/* Streams that have something to read, in turn. */
static uint16_t queue[LINK_STREAM_COUNT];
static bool is_queued[LINK_STREAM_COUNT];
static size_t queue_first, queue_count;

static uint64_t retry_at;                    /* 0 if no stream is retrying */
static uint8_t has_listened[UINT16_MAX + 1]; /* by port */

/* Streams that a program has ended, and may or may not still read. */
static uint16_t half_closed[LINK_STREAM_COUNT];
static size_t half_closed_count;
static size_t newly_ended;
static uint64_t orphans_at; /* 0 if there are none */

static uint16_t number_of(const struct relay_stream *stream)
{
    return (uint16_t)(stream - streams);
}

static void enqueue(const struct relay_stream *stream)
{
    uint16_t number = number_of(stream);

    if (stream->state != OPEN || !stream->may_read || stream->has_ended || stream->credit == 0 ||
        is_queued[number])
        return;
    is_queued[number] = true;
    queue[(queue_first + queue_count++) % LINK_STREAM_COUNT] = number;
}

static void close_socket(int fd, bool is_reset)
{
    if (is_reset)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    close(fd);
}

static void close_stream(struct relay_stream *stream, bool is_reset)
{
    if (stream->state == DIALING)
        syns_refuse(&syns[number_of(stream)]);
    if (stream->state != CLOSED) {
        close_socket(stream->fd, is_reset);
        free(stream->held);
        port_send(LINK_CLOSE, number_of(stream), NULL, 0);
    }
    *stream = (struct relay_stream){.state = stream->gate_has_closed ? FREE : CLOSED};
}

static bool watch(const struct relay_stream *stream)
{
    return relay_watch(stream->fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, SOURCE_STREAM,
                       number_of(stream));
}

static bool is_awaited(const struct relay_stream *stream)
{
    return stream->state == DIALING || stream->state == ACCEPTING;
}

/* The kernel repeats a SYN that has had no answer, and such a one may be read after the answer. */
static struct relay_stream *find_caller(const struct relay_syn *syn)
{
    for (struct relay_stream *stream = streams; stream < streams + dialed_count; stream++)
        if (memcmp(&stream->ends, &syn->ends, sizeof syn->ends) == 0 &&
            (is_awaited(stream) || syns[number_of(stream)].sequence == syn->sequence))
            return stream;
    return NULL;
}

void streams_dial(const struct relay_syn *syn, const char *host)
{
    struct relay_stream *stream = find_caller(syn);

    if (stream) {
        syns[number_of(stream)] = *syn;
        return;
    }
    for (stream = streams; stream < streams + dialed_count && stream->state != FREE;)
        stream++;
    if (stream == streams + LINK_STREAMS_PER_SIDE) {
        syns_refuse(syn);
        return;
    }
    dialed_count += stream == streams + dialed_count;
    *stream =
        (struct relay_stream){.state = DIALING, .fd = -1, .credit = LINK_WINDOW, .ends = syn->ends};
    syns[number_of(stream)] = *syn;
    port_send_destination(LINK_OPEN, number_of(stream), host, ntohs(syn->ends.relay_port));
}

static void retry_soon(void)
{
    retry_at = retry_at ? retry_at : relay_milliseconds() + RETRY_MS;
}

/* As a rule the kernel has finished the handshake when syns_admit() returns. */
static void admit(struct relay_stream *stream)
{
    const struct relay_syn *syn = &syns[number_of(stream)];

    stream->state = ACCEPTING;
    syns_admit(syn);
    routes_accept(syn->route);
    if (stream->state != ACCEPTING)
        return;
    if (++stream->tries < ADMITS_MAX)
        retry_soon();
    else
        close_stream(stream, true);
}

static void connect_to_application(struct relay_stream *stream)
{
    struct sockaddr_in from = relay_address(RELAY_HOST_ADDRESS, 0);
    struct sockaddr_in to = relay_address(INADDR_LOOPBACK, stream->port);
    const int yes = 1;

    stream->state = CONNECTING;
    stream->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (setsockopt(stream->fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) < 0 ||
        setsockopt(stream->fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &yes, sizeof yes) < 0 ||
        bind(stream->fd, (struct sockaddr *)&from, sizeof from) < 0 ||
        (connect(stream->fd, (struct sockaddr *)&to, sizeof to) < 0 && errno != EINPROGRESS) ||
        !watch(stream))
        close_stream(stream, true);
}

/* Gives the program what its socket takes, and returns how much that was, or -1. */
static ssize_t give(struct relay_stream *stream, const char *data, size_t size)
{
    ssize_t given = send(stream->fd, data, size, MSG_NOSIGNAL);

    if (given < 0)
        return errno == EAGAIN ? 0 : -1;
    stream->owed += (uint32_t)given;
    if (stream->owed >= LINK_CREDIT_STEP && !stream->gate_has_ended) {
        port_send(LINK_CREDIT, number_of(stream), &stream->owed, sizeof stream->owed);
        stream->owed = 0;
    }
    return given;
}

/* The program has stopped reading. What it wrote before that still goes out. */
static void give_up_writing(struct relay_stream *stream)
{
    stream->is_shut = stream->may_read = stream->has_hung_up = true;
    stream->held_size = 0;
    enqueue(stream);
}

static void settle(struct relay_stream *stream)
{
    if (stream->state != OPEN)
        return;
    if (stream->held_size > 0) {
        ssize_t given = give(stream, stream->held, stream->held_size);
        if (given < 0)
            give_up_writing(stream);
        if (given > 0)
            memmove(stream->held, stream->held + given, stream->held_size -= (size_t)given);
    }
    if (stream->held_size > 0)
        return;
    free(stream->held);
    stream->held = NULL;
    if (stream->has_ended && (stream->gate_has_ended || stream->is_shut)) {
        close_stream(stream, false);
    } else if (stream->gate_has_ended && !stream->is_shut) {
        shutdown(stream->fd, SHUT_WR);
        stream->is_shut = true;
    }
}

void streams_accept(int fd, const struct relay_ends *ends)
{
    struct relay_stream *stream = streams;

    while (stream < streams + dialed_count &&
           (stream->state != ACCEPTING || memcmp(&stream->ends, ends, sizeof *ends) != 0))
        stream++;
    if (stream == streams + dialed_count) {
        close_socket(fd, true);
        return;
    }
    stream->state = OPEN;
    stream->fd = fd;
    stream->may_read = true;
    if (watch(stream))
        enqueue(stream);
    else
        close_stream(stream, true);
    settle(stream);
}

static void take_data(struct relay_stream *stream, const char *data, size_t size)
{
    bool may_give = stream->state == OPEN && stream->held_size == 0;
    ssize_t given = stream->is_shut ? -1 : may_give ? give(stream, data, size) : 0;

    if (given < 0) {
        give_up_writing(stream);
        settle(stream);
    } else if ((size_t)given < size) {
        size -= (size_t)given;
        stream->held = stream->held ? stream->held : malloc(LINK_WINDOW);
        if (!stream->held || stream->held_size + size > LINK_WINDOW) {
            close_stream(stream, true);
            return;
        }
        memcpy(stream->held + stream->held_size, data + given, size);
        stream->held_size += size;
    }
}

void streams_hear_gate(const struct link_header *header, const char *payload)
{
    struct relay_stream *stream = &streams[header->stream % LINK_STREAM_COUNT];
    uint32_t credit;

    if (header->type == LINK_OPEN && stream->state == FREE && header->size == sizeof stream->port) {
        *stream = (struct relay_stream){.credit = LINK_WINDOW};
        memcpy(&stream->port, payload, sizeof stream->port);
        connect_to_application(stream);
    } else if (header->type == LINK_CLOSE && stream->state != FREE) {
        stream->gate_has_closed = true;
        if (!stream->has_ended || !stream->gate_has_ended)
            close_stream(stream, true);
    } else if (stream->state == FREE || stream->state == CLOSED) {
        return;
    } else if (header->type == LINK_CONNECTED && stream->state == DIALING) {
        admit(stream);
    } else if (header->type == LINK_DATA) {
        take_data(stream, payload, header->size);
    } else if (header->type == LINK_CREDIT && header->size == sizeof credit) {
        memcpy(&credit, payload, sizeof credit);
        stream->credit += credit;
        enqueue(stream);
    } else if (header->type == LINK_END) {
        stream->gate_has_ended = true;
        settle(stream);
    }
}

static void finish_connecting(struct relay_stream *stream, uint32_t events)
{
    if (!(events & EPOLLERR)) {
        stream->state = OPEN;
        has_listened[stream->port] = true;
    } else if (!has_listened[stream->port] && ++stream->tries < STARTUP_MS / RETRY_MS) {
        close(stream->fd);
        stream->fd = -1;
        stream->state = RETRYING;
        retry_soon();
    } else {
        close_stream(stream, true);
    }
}

void streams_hear_socket(uint16_t number, uint32_t events)
{
    struct relay_stream *stream = &streams[number];

    if (stream->state == CONNECTING)
        finish_connecting(stream, events);
    if (stream->state != OPEN)
        return;
    stream->may_read |= events != EPOLLOUT;
    stream->has_hung_up |= (events & (EPOLLRDHUP | EPOLLERR)) != 0;
    enqueue(stream);
    settle(stream);
}

static void abandon(struct relay_stream *stream)
{
    if (!stream->is_abandoned)
        port_send(LINK_ABANDON, number_of(stream), NULL, 0);
    stream->is_abandoned = true;
}

static void await_abandonment(struct relay_stream *stream)
{
    struct sockaddr_in program = {0};
    struct sockaddr_in own = {0};
    socklen_t size = sizeof own;

    /* This fails only if the connection is gone, and then nobody reads it. */
    if (getpeername(stream->fd, (struct sockaddr *)&program, &size) < 0 ||
        getsockname(stream->fd, (struct sockaddr *)&own, &size) < 0) {
        abandon(stream);
        return;
    }
    stream->ends = (struct relay_ends){program.sin_addr.s_addr, own.sin_addr.s_addr,
                                       program.sin_port, own.sin_port};
    if (!orphans_at)
        orphans_at = relay_milliseconds() + ORPHANS_MS;
    newly_ended++;
}

static void abandon_orphan(const struct relay_ends *ends)
{
    for (size_t i = 0; i < half_closed_count; i++)
        if (memcmp(&streams[half_closed[i]].ends, ends, sizeof *ends) == 0)
            abandon(&streams[half_closed[i]]);
}

static void find_abandoned(void)
{
    half_closed_count = newly_ended = 0;
    for (const struct relay_stream *stream = streams; stream < streams + LINK_STREAM_COUNT;
         stream++)
        if (stream->state == OPEN && stream->has_ended && !stream->gate_has_ended &&
            !stream->is_abandoned)
            half_closed[half_closed_count++] = number_of(stream);
    if (half_closed_count > 0)
        orphans_list(abandon_orphan);
    orphans_at = half_closed_count > 0 ? relay_milliseconds() + ORPHANS_MS : 0;
}

static void take_turn(struct relay_stream *stream, char *room)
{
    size_t wanted = stream->credit < LINK_PAYLOAD_MAX ? stream->credit : LINK_PAYLOAD_MAX;

    if (stream->state != OPEN || stream->has_ended || wanted == 0)
        return;
    ssize_t size = recv(stream->fd, room, wanted, 0);
    if (size > 0) {
        port_commit(LINK_DATA, number_of(stream), (size_t)size);
        stream->credit -= (uint32_t)size;

        /* A short read has emptied the socket, and more data would bring a new event. */
        stream->may_read = (size_t)size == wanted || stream->has_hung_up;
        enqueue(stream);
    } else if (size == 0) {
        port_send(LINK_END, number_of(stream), NULL, 0);
        stream->has_ended = true;
        settle(stream);
        if (stream->state == OPEN && !stream->gate_has_ended)
            await_abandonment(stream);
    } else if (errno == EAGAIN) {
        stream->may_read = false;
    } else {
        close_stream(stream, true);
    }
}

static void retry_connections(void)
{
    retry_at = 0;
    for (size_t i = 0; i < dialed_count; i++)
        if (streams[i].state == ACCEPTING)
            admit(&streams[i]);
    for (size_t i = LINK_STREAMS_PER_SIDE; i < LINK_STREAM_COUNT; i++)
        if (streams[i].state == RETRYING)
            connect_to_application(&streams[i]);
}

int streams_take_turns(void)
{
    char *room;

    if (retry_at && retry_at <= relay_milliseconds())
        retry_connections();
    for (size_t left = queue_count; left > 0 && (room = port_reserve()); left--) {
        uint16_t number = queue[queue_first];

        queue_first = (queue_first + 1) % LINK_STREAM_COUNT;
        queue_count--;
        is_queued[number] = false;
        take_turn(&streams[number], room);
    }
    if (newly_ended >= ORPHANS_BURST || (orphans_at && orphans_at <= relay_milliseconds()))
        find_abandoned();
    port_flush();
    if (queue_count > 0 && port_reserve())
        return 0;
    if (retry_at)
        return RETRY_MS;
    return orphans_at ? ORPHANS_MS : -1;
}

void streams_drop_all(void)
{
    for (struct relay_stream *stream = streams; stream < streams + LINK_STREAM_COUNT; stream++) {
        stream->gate_has_closed = true;
        if (stream->state != FREE)
            close_stream(stream, true);
    }
}

bool streams_are_sending(void)
{
    for (const struct relay_stream *stream = streams; stream < streams + LINK_STREAM_COUNT;
         stream++)
        if (stream->state == OPEN && stream->may_read && !stream->has_ended)
            return true;
    return false;
}
