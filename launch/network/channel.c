/* Serves the gate's messages. The gate faces the guest, so they are no more trusted than that. */
#include "launch/network/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/gate/protocol.h"
#include "launch/network/identity.h"
#include "launch/run/narrow.h"

/* An order takes milliseconds. A gate that takes this long is ended, which closes the network. */
#define ORDER_TIME_MS 20000

/* A guest can fill stderr, and a launcher that waits there keeps no time limit. The log has it. */
#define STDERR_HAS_ROOM() (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0)

/* The gate can write these records and no others, so it can't forge a start or an end. */
static const char *const events[] = {"resolve", "connect", "request", "listen", "accept",
                                     "delayed", "denied",  "failed",  "traffic"};

static bool record(struct audit *audit, const cJSON *message, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!text_equal(json_text(message, "event"), events[i]))
            continue;
        struct json_writer *json = audit_begin(audit, events[i]);
        JSON_EACH (member, message) {
            uint64_t number;
            if (cJSON_IsString(member) && !text_equal(member->string, "event"))
                json_put_text(json, member->string, member->valuestring);
            else if (json_need_number(message, member->string, &number, err))
                json_put_number(json, member->string, number);
        }
        return audit_commit_counted(audit, err);
    }
    return error_set(err, ERROR_INVALID, "the gate sent an unknown message");
}

static bool answer(struct network *network, const cJSON *message, struct error *err)
{
    AUTO_BUFFER struct buffer token = {0};
    AUTO_BUFFER struct buffer reply = {0};
    const char *notice = json_text(message, "notice");
    const char *renew = json_text(message, "renew");
    bool is_done = notice || (renew ? identity_issue(network, renew, &token, err)
                                    : record(network->audit, message, err));

    if (notice && STDERR_HAS_ROOM())
        message_note("%s", notice);
    buffer_printf(&reply, "{\"ok\":%s,\"token\":\"%s\"}", is_done ? "true" : "false",
                  is_done ? buffer_text(&token) : "");

    /* A gate that does not take its answer shows as gone, or as late. */
    send(network->events_fd, reply.data, reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return is_done;
}

/* The next message, or NULL if the gate has gone or makes no sense. */
static const cJSON *receive(struct arena *arena, const struct network *network)
{
    char packet[GATE_MESSAGE_MAX];
    ssize_t size = recv(network->events_fd, packet, sizeof packet, MSG_DONTWAIT);
    const cJSON *message;
    struct error ignored;

    return size > 0 && json_parse(arena, (struct bytes){packet, (size_t)size}, &message, &ignored)
               ? message
               : NULL;
}

bool channel_lose_gate(struct network *network, const char *cause, struct error *err)
{
    network_stop(network);
    if (STDERR_HAS_ROOM())
        message_warning("the network is closed for the rest of this run: %s", cause);
    json_put_text(audit_begin(network->audit, "gate-lost"), "cause", cause);
    return audit_commit(network->audit, err);
}

bool network_serve(struct network *network, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct pollfd watch = {.fd = network->events_fd, .events = POLLIN};

    /* An order may have served the message since the caller polled. */
    if (!network->gate || poll(&watch, 1, 0) <= 0)
        return true;

    const cJSON *message = receive(&arena, network);
    const char *cause = message ? json_text(message, "error") : "the gate has died";
    return cause ? channel_lose_gate(network, cause, err) : answer(network, message, err);
}

bool channel_order(struct network *network, struct bytes order, struct error *err)
{
    struct pollfd watch = {.fd = network->events_fd, .events = POLLIN};
    uint64_t deadline = clock_milliseconds() + ORDER_TIME_MS;

    if (order.size > 0)
        send(network->events_fd, order.data, order.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    for (uint64_t now; (now = clock_milliseconds()) < deadline;) {
        AUTO_ARENA struct arena arena = {0};

        if (poll(&watch, 1, (int)(deadline - now)) <= 0)
            continue;
        const cJSON *message = receive(&arena, network);
        const char *cause = message ? json_text(message, "error") : "the gate has died";
        const char *help = json_text(message, "help");
        if (cause) {
            error_record(err, ERROR_FAILED, "%s", cause);
            return error_help(err, "%s", help ? help : "");
        }
        if (json_get(message, "done"))
            return true;
        if (!answer(network, message, err))
            return false;
    }
    return error_set(err, ERROR_FAILED, "the gate does not answer");
}

void channel_put_permit(struct json_writer *json, const struct permit *permit)
{
    for (int gone = 0; gone <= 1; gone++) {
        json_begin_array(json, gone ? "gone" : "active");
        LIST_EACH (binding, &permit->bindings)
            if (gone ? binding->is_gone : binding->is_active)
                json_put_text(json, NULL, binding->grant->name);
        json_end_array(json);
    }
}

void network_stop(struct network *network)
{
    if (!network->gate)
        return;
    fd_close(&network->events_fd);
    shutdown(network->port_fd, SHUT_RDWR);
    TEMP_FAILURE_RETRY(
        waitpid(network->gate, NULL, kill(network->gate, SIGKILL) < 0 ? WNOHANG : 0));
    network->gate = 0;
}
