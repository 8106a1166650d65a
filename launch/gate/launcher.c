/* The gate's calls to its launcher. */
#include "launch/gate/launcher.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launch/network/protocol.h"

static struct buffer waiting_order;

static void send_packet(struct bytes packet)
{
    if (TEMP_FAILURE_RETRY(send(GATE_LAUNCHER_FD, packet.data, packet.size, MSG_NOSIGNAL)) < 0)
        _exit(1);
}

static const cJSON *parse_packet(struct arena *arena, const struct buffer *packet)
{
    const cJSON *root;
    struct error err;

    if (!json_parse(arena, buffer_bytes(packet), &root, &err))
        _exit(1);
    return root;
}

/* Leaves PACKET empty if FLAGS say not to wait and nothing is there. */
static void receive_packet(struct buffer *packet, int flags)
{
    buffer_clear(packet);
    char *room = buffer_reserve(packet, GATE_MESSAGE_MAX);
    ssize_t size = TEMP_FAILURE_RETRY(recv(GATE_LAUNCHER_FD, room, GATE_MESSAGE_MAX, flags));

    if (size > 0)
        buffer_commit(packet, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        _exit(0);
}

bool launcher_ask(struct arena *arena, const struct buffer *question, const cJSON **answer_out)
{
    AUTO_BUFFER struct buffer packet = {0};

    send_packet(buffer_bytes(question));
    for (;;) {
        receive_packet(&packet, 0);
        const cJSON *answer = parse_packet(arena, &packet);
        if (answer_out)
            *answer_out = answer;
        if (!json_get(answer, "order"))
            return cJSON_IsTrue(json_get(answer, "ok"));
        buffer_append(&waiting_order, packet.data, packet.size);
    }
}

const cJSON *launcher_take_order(struct arena *arena, bool is_readable)
{
    if (waiting_order.size == 0 && is_readable)
        receive_packet(&waiting_order, MSG_DONTWAIT);
    if (waiting_order.size == 0)
        return NULL;

    const cJSON *order = parse_packet(arena, &waiting_order);
    buffer_clear(&waiting_order);
    return order;
}

void launcher_end_order(const struct error *err)
{
    AUTO_BUFFER struct buffer packet = {0};
    struct json_writer json = {.out = &packet};

    json_begin_object(&json, NULL);
    if (err) {
        json_put_text(&json, "error", err->message);
        json_put_text(&json, "help", err->help);
    } else {
        json_put_bool(&json, "done", true);
    }
    json_end_object(&json);
    send_packet(buffer_bytes(&packet));
}
