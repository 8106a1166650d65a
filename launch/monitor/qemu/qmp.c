/* Asking QEMU things. */
#include "launch/monitor/qemu/qmp.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"

/* For an answer and the events before it. The longest real answer has about 2 KiB for each disk. */
#define ANSWER_SIZE_MAX (64 * KIB)

#define GREETING "{\"execute\":\"qmp_capabilities\"}"

static bool await_answer(struct arena *arena, struct monitor_control *control, const char *id,
                         unsigned seconds, const cJSON **answer_out, struct error *err)
{
    struct buffer *received = &control->received;

    for (size_t room = ANSWER_SIZE_MAX - received->size;;) {
        const char *end = memchr(buffer_text(received), '\n', received->size);
        if (end) {
            struct bytes line = {received->data, (size_t)(end + 1 - received->data)};
            bool is_json = json_parse(arena, line, answer_out, err);
            buffer_consume(received, line.size);
            if (is_json && text_equal(json_text(*answer_out, "id"), id))
                return true;
            continue;
        }
        ssize_t count = 0;
        if (room > 0 && fd_await(control->fd, POLLIN, seconds))
            count = recv(control->fd, buffer_reserve(received, room), room, MSG_DONTWAIT);
        if (count <= 0)
            return error_set(err, ERROR_FAILED, "the monitor gave no answer");
        buffer_commit(received, (size_t)count);
        room -= (size_t)count;
    }
}

bool qmp_ask(struct arena *arena, struct monitor_control *control,
             const struct qmp_request *request, const cJSON **return_out, struct error *err)
{
    const char *id = arena_printf(arena, "%" PRIu64, ++control->questions);
    const char *text =
        arena_printf(arena, "%s{\"execute\":\"%s\",\"arguments\":%s,\"id\":\"%s\"}\n",
                     control->questions == 1 ? GREETING : "", request->command,
                     request->arguments ? request->arguments : "{}", id);
    const cJSON *answer = NULL;

    if (!fd_send(control->fd, bytes_of_text(text), request->fd, request->fd ? 1 : 0))
        return error_system(err, "can't reach the monitor");
    if (!await_answer(arena, control, id,
                      request->seconds ? request->seconds : MONITOR_PATIENCE_SECONDS, &answer, err))
        return false;

    const char *reason = json_text(json_get(answer, "error"), "desc");
    *return_out = json_get(answer, "return");
    return *return_out ||
           error_set(err, ERROR_FAILED, "the monitor refused to %s: %s", request->command,
                     text_printable(reason ? reason : "no reason").s);
}
