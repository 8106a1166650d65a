/* The gate's calls to its supervisor. */
#include "launch/gate/supervisor.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/gate/protocol.h"

static struct buffer waiting_instruction;
static int waiting_fd = -1;

static void send_packet(struct bytes packet)
{
    if (TEMP_FAILURE_RETRY(send(GATE_SUPERVISOR_FD, packet.data, packet.size, MSG_NOSIGNAL)) < 0)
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
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof waiting_fd)];
    struct iovec room = {buffer_reserve(packet, GATE_MESSAGE_MAX), GATE_MESSAGE_MAX};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(GATE_SUPERVISOR_FD, &message, flags));
    const struct cmsghdr *rights = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;

    if (rights && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof waiting_fd)) {
        fd_close(&waiting_fd);
        memcpy(&waiting_fd, CMSG_DATA(rights), sizeof waiting_fd);
    }
    if (size > 0)
        buffer_commit(packet, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        _exit(0);
}

bool supervisor_ask(struct arena *arena, const struct buffer *question, const cJSON **answer_out)
{
    AUTO_BUFFER struct buffer packet = {0};

    send_packet(buffer_bytes(question));
    for (;;) {
        receive_packet(&packet, 0);
        const cJSON *answer = parse_packet(arena, &packet);
        if (answer_out)
            *answer_out = answer;
        if (!json_get(answer, "instruction"))
            return cJSON_IsTrue(json_get(answer, "ok"));
        buffer_append(&waiting_instruction, packet.data, packet.size);
    }
}

const cJSON *supervisor_take_instruction(struct arena *arena, bool is_readable, int *fd_out)
{
    if (waiting_instruction.size == 0 && is_readable)
        receive_packet(&waiting_instruction, MSG_DONTWAIT);
    *fd_out = take_fd(&waiting_fd);
    if (waiting_instruction.size == 0)
        return NULL;

    const cJSON *instruction = parse_packet(arena, &waiting_instruction);
    buffer_clear(&waiting_instruction);
    return instruction;
}

void supervisor_report(const struct error *err)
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
