/* The control socket: its messages, and the supervisor's end. */
#include "launch/run/control.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* A caller sends its request as soon as it connects. A silent one gives up its place after this. */
#define REQUEST_WAIT_MS 10000

/* Through the folder's descriptor, since the whole path may be too long for a socket's address. */
struct sockaddr_un control_address(int folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
    return address;
}

void control_begin(struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_put_number(json, "version", CONTROL_FORMAT);
}

bool control_send(int connection, struct json_writer *json)
{
    json_end_object(json);
    return fd_send(connection, buffer_bytes(json->out), NULL, 0);
}

bool control_receive(struct arena *arena, int connection, const cJSON **message_out,
                     struct error *err)
{
    char text[CONTROL_MESSAGE_MAX];
    ssize_t size = recv(connection, text, sizeof text, MSG_DONTWAIT);

    if (size <= 0)
        return error_set(err, ERROR_FAILED, "the run ended before it answered");
    return json_parse(arena, (struct bytes){text, (size_t)size}, message_out, err) &&
           json_need_version(*message_out, "version", CONTROL_FORMAT, err);
}

bool control_listen(const struct run_folder *run, const char *name, int type, int *listener_out,
                    struct error *err)
{
    AUTO_CLOSE int listener = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = control_address(run->fd, name);

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return error_system(err, "can't make a socket in %s", text_printable(run->path).s);
    *listener_out = take_fd(&listener);
    return true;
}

void control_watch(struct control *control, struct pollfd *watches)
{
    size_t kept = 0;

    for (size_t i = 0; i < control->count; i++)
        if (control->calls[i].fd >= 0)
            control->calls[kept++] = control->calls[i];
    control->count = kept;
    watches[0] = (struct pollfd){control->listener, POLLIN, 0};
    for (size_t i = 0; i < CONTROL_CALLS_MAX; i++) {
        bool is_silent = i < kept && !control->calls[i].verb[0];
        watches[1 + i] = (struct pollfd){is_silent ? control->calls[i].fd : -1, POLLIN, 0};
    }
}

/* The folder's mode keeps others out already. */
bool control_is_owner(int connection)
{
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

static bool read_request(struct control_call *call, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *message = NULL;
    const char *verb = NULL;
    const char *argument = NULL;

    if (!control_is_owner(call->fd))
        return error_set(err, ERROR_UNTRUSTED, "only its owner may steer a run");
    if (!control_receive(&arena, call->fd, &message, err) ||
        !json_need_text(message, "verb", &verb, err) ||
        !json_need_text(message, "argument", &argument, err))
        return false;

    /* What is cut here is longer than any verb, name or id, and so matches none. */
    snprintf(call->verb, sizeof call->verb, "%s", *verb ? verb : "?");
    snprintf(call->argument, sizeof call->argument, "%s", argument);
    return true;
}

/* `stop` must always get in, so a full table gives up a caller who has not been served. */
static struct control_call *find_place(struct control *control)
{
    struct error full;

    if (control->count < CONTROL_CALLS_MAX)
        return &control->calls[control->count++];
    error_set(&full, ERROR_FAILED, "the run has more than %d requests waiting", CONTROL_CALLS_MAX);
    control_refuse(&control->calls[CONTROL_CALLS_MAX - 1], &full);
    return &control->calls[CONTROL_CALLS_MAX - 1];
}

void control_serve(struct control *control, uint64_t now)
{
    int fd = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);
    struct error err;

    if (fd >= 0)
        *find_place(control) = (struct control_call){.fd = fd, .came_at = now};
    for (struct control_call *call = control->calls; call < control->calls + control->count;
         call++) {
        if (call->fd < 0 || call->verb[0])
            continue;
        if (poll(&(struct pollfd){call->fd, POLLIN, 0}, 1, 0) <= 0) {
            if (now - call->came_at > REQUEST_WAIT_MS)
                fd_close(&call->fd);
        } else if (!read_request(call, &err)) {
            control_refuse(call, &err);
        }
    }
}

void control_close(struct control *control)
{
    fd_close(&control->listener);
    while (control->count > 0)
        fd_close(&control->calls[--control->count].fd);
}

bool control_caller_is_gone(const struct control_call *call)
{
    return poll(&(struct pollfd){call->fd, 0, 0}, 1, 0) > 0;
}

void control_answer_with(struct control_call *call, struct json_writer *json)
{
    control_send(call->fd, json);
    buffer_free(json->out);
    fd_close(&call->fd);
}

void control_answer(struct control_call *call, const char *value, const char *warning)
{
    struct json_writer json = {.out = &(struct buffer){0}};

    control_begin(&json);
    json_put_text(&json, "value", value);
    json_put_text(&json, "warning", warning);
    control_answer_with(call, &json);
}

void control_refuse(struct control_call *call, const struct error *err)
{
    struct json_writer json = {.out = &(struct buffer){0}};

    control_begin(&json);
    json_put_text(&json, "error", err->message);
    json_put_text(&json, "help", err->help);
    json_put_bool(&json, "refused", err->kind == ERROR_UNTRUSTED);
    control_answer_with(call, &json);
}
