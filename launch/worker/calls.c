/* Routes frames between an executor and its clients. */
#include "launch/worker/calls.h"

/* An honest executor passes its window only by its few frames that take no credit. */
#define CLIENT_QUEUE_MAX (CALL_WINDOW + 64 * KIB)

/* While this much waits for the guest, no client is read. */
#define BACKLOG_MAX WIRE_PAYLOAD_MAX

static void queue(struct wire *wire, unsigned type, unsigned number, struct bytes payload)
{
    wire_send(wire, (enum wire_type)type, number, payload.data, payload.size, NULL);
}

static void cut(struct routed_call *call, uint32_t cause, const char *why)
{
    if (!call->is_over)
        wire_send(&call->client, (enum wire_type)CALL_CUT, 0, &cause, sizeof cause, why);
    call->is_over = true;
}

static void close_call(struct routed_call *call)
{
    wire_flush(&call->client);
    fd_close(&call->client.fd);
    wire_free(&call->client);
}

static struct routed_call *find_call(struct call_router *router, unsigned number)
{
    for (size_t i = 0; i < router->count; i++)
        if (router->calls[i].number == number)
            return &router->calls[i];
    return NULL;
}

void router_add(struct call_router *router, int fd)
{
    struct routed_call call = {.client.fd = fd};

    if (router->count == CALLS_OPEN_MAX) {
        cut(&call, CALL_CUT_LIMIT, "the run has as many calls open as it may");
        close_call(&call);
        return;
    }
    while (find_call(router, ++router->last_number))
        continue;
    call.number = router->last_number;
    router->calls[router->count++] = call;
}

void router_cut(struct call_router *router, enum worker_cut cause)
{
    for (size_t i = 0; i < router->count; i++)
        cut(&router->calls[i], worker_cuts[cause].kind, worker_cuts[cause].why);
}

void router_pause(struct call_router *router)
{
    queue(&router->executor, CALL_PAUSE, 0, (struct bytes){0});
    router->is_paused = true;
    router->pauses++;
}

void router_resume(struct call_router *router, enum call_resumption how)
{
    if (router->is_paused)
        queue(&router->executor, CALL_RESUME, how, (struct bytes){0});
    router->is_paused = false;
}

void router_forget(struct call_router *router)
{
    router_cut(router, WORKER_CUT_ROLLED_BACK);
    wire_free(&router->executor);
    router->executor = (struct wire){0};
    router->is_paused = true;
    router->pauses = 0;
}

/* What comes for a call that has ended is dropped. It has counted against `output` already. */
static bool route(struct call_router *router, const struct frame *frame, struct error *err)
{
    struct routed_call *call = find_call(router, frame->subject);

    if (frame->type == CALL_PAUSED)
        return router->pauses-- > 0 ||
               error_set(err, ERROR_INVALID, "an answer to a pause that it was not sent");
    if (frame->type != CALL_CREDIT && (frame->type < CALL_STDOUT || frame->type > CALL_DONE))
        return error_set(err, ERROR_INVALID, "a frame of type %u, which executors don't have",
                         frame->type);
    if (!call || call->is_over)
        return true;
    if (call->client.queue.size + frame->payload.size > CLIENT_QUEUE_MAX) {
        cut(call, CALL_CUT_LIMIT, "the guest sent more than the client had room for");
        call->is_left_behind = true;
        return true;
    }
    queue(&call->client, frame->type, 0, frame->payload);
    call->is_over = frame->type == CALL_DONE;
    return true;
}

bool router_hear_guest(struct call_router *router, struct session *session, struct error *err)
{
    struct buffer *waiting = &session->streams[WIRE_STDOUT].waiting;
    struct frame frame;

    wire_add(&router->executor, buffer_bytes(waiting));
    buffer_clear(waiting);
    for (bool is_found = true; is_found;)
        if (!wire_next(&router->executor, &frame, &is_found, err) ||
            (is_found && !route(router, &frame, err)))
            return error_wrap(err, "the executor broke the rules of calls");
    return true;
}

/* A second request would not be on record. */
static bool may_send(const struct routed_call *call, unsigned type)
{
    return call->has_request ? type >= CALL_CREDIT && type <= CALL_RESIZE
                             : call_frame_is_request(type);
}

static void hear_client(struct call_router *router, struct routed_call *call)
{
    bool is_sound = true, is_found = true;
    struct frame frame;
    struct error ignored;

    wire_receive(&call->client);
    if (call->is_over) {
        call->client.taken = call->client.received.size;
        return;
    }
    while (is_sound && is_found) {
        is_sound = wire_next(&call->client, &frame, &is_found, &ignored) &&
                   (!is_found || may_send(call, frame.type));
        if (is_sound && is_found)
            queue(&router->executor, frame.type, call->number, frame.payload);
        call->has_request |= is_sound && is_found;
    }
    if (!is_sound || call->client.is_closed) {
        cut(call, CALL_CUT_REFUSED, "the client broke the rules of calls");
        call->is_left_behind = true;
    }
}

/* A client may still be sending after the last frame, and must not fail at that before it reads. */
static bool takes_more(const struct call_router *router, const struct routed_call *call)
{
    if (call->is_over)
        return !call->client.is_closed;
    return !router->is_paused && router->executor.queue.size < BACKLOG_MAX;
}

void router_hear_clients(struct call_router *router, const struct pollfd *watches, size_t count)
{
    for (size_t i = 0; i < router->count; i++)
        if ((i >= count || watches[i].revents & ~POLLOUT) && takes_more(router, &router->calls[i]))
            hear_client(router, &router->calls[i]);
}

static void settle_calls(struct call_router *router)
{
    size_t kept = 0;

    for (size_t i = 0; i < router->count; i++) {
        struct routed_call *call = &router->calls[i];

        wire_flush(&call->client);
        if (call->is_left_behind && !router->is_paused) {
            queue(&router->executor, CALL_ABANDON, call->number, (struct bytes){0});
            call->is_left_behind = false;
        }
        if (call->client.is_closed && !call->is_left_behind)
            close_call(call);
        else
            router->calls[kept++] = *call;
    }
    router->count = kept;
}

static void feed_guest(struct buffer *backlog, struct session *session)
{
    for (size_t room = 0; backlog->size > 0 && (room = session_input_room(session)) > 0;) {
        size_t size = SMALLER(backlog->size, room);

        session_send_input(session, (struct bytes){backlog->data, size});
        buffer_consume(backlog, size);
        wire_flush(&session->wire);
    }
}

size_t router_watch(struct call_router *router, struct session *session, struct pollfd *watches)
{
    settle_calls(router);
    feed_guest(&router->executor.queue, session);
    for (size_t i = 0; i < router->count; i++) {
        const struct routed_call *call = &router->calls[i];
        int events =
            (takes_more(router, call) ? POLLIN : 0) | (call->client.queue.size ? POLLOUT : 0);

        watches[i] = (struct pollfd){events ? call->client.fd : -1, (short)events, 0};
    }
    return router->count;
}

void router_free(struct call_router *router)
{
    while (router->count > 0)
        close_call(&router->calls[--router->count]);
    wire_free(&router->executor);
}
