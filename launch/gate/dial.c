/* Connects a stream that the rules have allowed. */
#include "launch/gate/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>

#include "launch/gate/budget.h"
#include "launch/gate/inspect.h"

enum {
    /*
     * An address that stays silent gives way to the next soon; the last gets a client's patience.
     */
    ATTEMPT_US = 3 * 1000 * 1000,
    LAST_ATTEMPT_US = 30 * 1000 * 1000,

    PROXY_READ_SIZE = 4096,

    /* A program's own keep-alives end at the relay, and a NAT forgets a connection in minutes. */
    KEEP_ALIVE_SECONDS = 60,
    KEEP_ALIVE_RETRY_SECONDS = 20,
};

void dial_begin(struct gate *gate, struct gate_stream *stream,
                const struct destination *destination, const struct verdict *verdict)
{
    if (!verdict->is_allowed) {
        streams_abort(gate, stream);
        return;
    }
    stream->destination = *destination;
    stream->grant = verdict->grant;
    stream->rule = verdict->rule;
    stream->uses = verdict->uses;

    const char *refusal = budget_admit(gate, stream);
    if (refusal) {
        streams_fail(gate, stream, "denied", refusal, NULL);
        return;
    }
    stream->dial = memory_resize(NULL, 1, sizeof *stream->dial);
    *stream->dial = (struct stream_dial){.phase = DIAL_QUEUED};

    const struct grant *reader = rules_reader(&gate->rules, destination);
    if (reader)
        inspect_begin(gate, stream, reader);
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

bool dial_attach(struct gate *gate, struct gate_stream *stream, int fd)
{
    /* The guest's own TCP has gathered small writes already. */
    stream->peer = (struct peer){.fd = fd};
    return set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_RETRY_SECONDS) &&
           set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1) &&
           gate_watch(gate, fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET, SOURCE_STREAM,
                      stream->number);
}

/* Each step below returns whether the next may follow at once. */

static bool wait_for_rate(struct gate *gate, struct gate_stream *stream)
{
    /* On an inspected connection the grant's rate counts requests instead. */
    if (!budget_take_turn(gate, stream, stream->inspection ? NULL : stream->grant))
        return false;
    bool proxy_resolves = gate->proxy_resolves && !host_is_address(&stream->destination.host);
    stream->dial->phase = proxy_resolves ? DIAL_STARTING : DIAL_RESOLVING;
    return true;
}

static bool check_addresses(struct gate *gate, struct gate_stream *stream,
                            const struct addresses *found)
{
    struct addresses *targets = &stream->dial->targets;

    for (size_t i = 0; i < found->count; i++)
        if (!address_refusal(&gate->policy, &found->items[i]))
            targets->items[targets->count++] = found->items[i];
    if (targets->count > 0) {
        stream->dial->phase = DIAL_STARTING;
        return true;
    }
    struct address_text first = address_text(&found->items[0], 0);
    struct gate_event event =
        stream_event(stream, "denied", address_refusal(&gate->policy, &found->items[0]));
    event.address = first.s;
    record_and_explain(&gate->plan, &event);
    streams_abort(gate, stream);
    return false;
}

static bool resolve(struct gate *gate, struct gate_stream *stream)
{
    const struct host_name *host = &stream->destination.host;
    const struct lookup *lookup = resolver_find(&gate->resolver, host, LINK_DNS_A, gate->now);
    struct lookup *spare = lookup ? NULL : resolver_spare(&gate->resolver);

    if (spare) {
        struct gate_event event = stream_event(stream, "resolve", stream->rule);
        if (!record_event(&gate->plan, &event)) {
            streams_abort(gate, stream);
            return false;
        }
        resolver_ask(&gate->resolver, spare, host->s, LINK_DNS_A);
        lookup = spare;
    }
    if (!lookup || lookup->is_pending)
        return false;
    if (lookup->found.count > 0)
        return check_addresses(gate, stream, &lookup->found);
    streams_fail(gate, stream, "failed", "unresolved", lookup->found.fault);
    return false;
}

static size_t attempt_count(const struct gate *gate, const struct stream_dial *dial)
{
    return LARGER(dial->targets.count, 1) * LARGER(gate->proxy.count, 1);
}

/* NULL if the proxy resolves. */
static const struct address *target_of(const struct gate *gate, const struct stream_dial *dial)
{
    size_t index = dial->attempt / LARGER(gate->proxy.count, 1);

    return index < dial->targets.count ? &dial->targets.items[index] : NULL;
}

static bool give_up_attempt(struct gate *gate, struct gate_stream *stream, const char *why)
{
    if (++stream->dial->attempt == attempt_count(gate, stream->dial)) {
        streams_fail(gate, stream, "failed", "unreachable", why);
        return false;
    }
    peer_close(&stream->peer, true);
    stream->dial->phase = DIAL_STARTING;
    return true;
}

static bool start_attempt(struct gate *gate, struct gate_stream *stream)
{
    struct stream_dial *dial = stream->dial;
    const struct address *target = target_of(gate, dial);
    struct address_text text = target ? address_text(target, 0) : (struct address_text){"proxy"};
    struct gate_event event = stream_event(stream, "connect", stream->rule);

    event.address = text.s;
    if (!record_event(&gate->plan, &event)) {
        streams_abort(gate, stream);
        return false;
    }
    union socket_address to =
        gate->proxy.count > 0
            ? address_to_socket(&gate->proxy.items[dial->attempt % gate->proxy.count],
                                gate->proxy_port)
            : address_to_socket(target, stream->destination.port);
    int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &to.any, sizeof to) < 0 && errno != EINPROGRESS)) {
        stream->peer.fd = fd;
        return give_up_attempt(gate, stream, strerror(errno));
    }
    if (!dial_attach(gate, stream, fd))
        return give_up_attempt(gate, stream, strerror(errno));

    bool is_last = dial->attempt + 1 == attempt_count(gate, dial);
    dial->deadline = gate->now + (is_last ? LAST_ATTEMPT_US : ATTEMPT_US);
    dial->phase = DIAL_CONNECTING;
    return true;
}

static bool keep_waiting(struct gate *gate, struct gate_stream *stream)
{
    if (gate->now >= stream->dial->deadline)
        return give_up_attempt(gate, stream, strerror(ETIMEDOUT));
    streams_wake_at(gate, stream, stream->dial->deadline);
    return false;
}

static bool ask_proxy(struct gate *gate, struct gate_stream *stream)
{
    AUTO_BUFFER struct buffer request = {0};
    const struct address *target = target_of(gate, stream->dial);
    struct destination_text where = destination_text(&stream->destination);

    if (target)
        memcpy(where.s, address_text(target, stream->destination.port).s,
               sizeof(struct address_text));
    buffer_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", where.s, where.s);
    if (send(stream->peer.fd, request.data, request.size, MSG_NOSIGNAL) != (ssize_t)request.size)
        return give_up_attempt(gate, stream, "the proxy hung up");
    message_start(&stream->dial->proxy_reply, HTTP_RESPONSE);
    stream->dial->proxy_reply.expects_no_body = true;
    stream->dial->phase = DIAL_PROXYING;
    return true;
}

/* The relay has kept the program's connect() waiting for this. */
static bool succeed(struct gate *gate, struct gate_stream *stream)
{
    stream_end_dial(stream);
    if (gate->link.frames.version > 1)
        link_frames_put(&gate->link.frames, LINK_CONNECTED, stream->number, (struct bytes){0});
    return false;
}

static bool await_connection(struct gate *gate, struct gate_stream *stream)
{
    int cause = 0;
    socklen_t size = sizeof cause;

    if (!stream->peer.may_write)
        return keep_waiting(gate, stream);
    if (getsockopt(stream->peer.fd, SOL_SOCKET, SO_ERROR, &cause, &size) < 0 || cause != 0)
        return give_up_attempt(gate, stream, strerror(cause ? cause : errno));
    if (gate->proxy.count > 0)
        return ask_proxy(gate, stream);
    return succeed(gate, stream);
}

/* Takes only the proxy's own bytes from the socket: what follows them is the server's. */
static bool await_proxy(struct gate *gate, struct gate_stream *stream)
{
    AUTO_BUFFER struct buffer seen = {0};
    struct message *reply = &stream->dial->proxy_reply;
    int fd = stream->peer.fd;
    ssize_t size = recv(fd, buffer_reserve(&seen, PROXY_READ_SIZE), PROXY_READ_SIZE, MSG_PEEK);

    if (size < 0 && errno == EAGAIN)
        return keep_waiting(gate, stream);
    buffer_commit(&seen, size > 0 ? (size_t)size : 0);
    if (size <= 0 || !message_read(reply, &seen) ||
        recv(fd, seen.data, (size_t)size - seen.size, 0) <= 0)
        return give_up_attempt(gate, stream, "the proxy gave no HTTP reply");
    if (!reply->is_complete)
        return true;
    if (reply->parser.status_code / 100 == 2)
        return succeed(gate, stream);
    buffer_clear(&seen);
    buffer_printf(&seen, "the proxy answered %u", reply->parser.status_code);
    return give_up_attempt(gate, stream, buffer_text(&seen));
}

void dial_advance(struct gate *gate, struct gate_stream *stream)
{
    static bool (*const steps[])(struct gate *, struct gate_stream *) = {
        [DIAL_QUEUED] = wait_for_rate,   [DIAL_RESOLVING] = resolve,
        [DIAL_STARTING] = start_attempt, [DIAL_CONNECTING] = await_connection,
        [DIAL_PROXYING] = await_proxy,
    };

    while (steps[stream->dial->phase](gate, stream))
        continue;
}
