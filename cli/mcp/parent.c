/* Asks the process outside the jail for what the server can't do itself. */
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "cli/mcp/server.h"

static void take_patch(int pipe, struct buffer *answer)
{
    struct mcp_clip clip = {0};
    char data[64 * KIB];

    for (ssize_t count = 0; (count = read(pipe, data, sizeof data)) > 0;)
        clip_add(&clip, (struct bytes){data, (size_t)count});
    clip_show(&clip, answer);
    clip_free(&clip);
}

bool mcp_ask_parent(enum client_ask ask, uint64_t sandbox, const char *text, int *fd_out,
                    struct buffer *answer, struct error *err)
{
    AUTO_BUFFER struct buffer question = {0};
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;
    char reply[CLIENT_TEXT_MAX + 1] = {0};
    int fds[FDS_PER_MESSAGE_MAX];

    buffer_printf(&question, "%c%" PRIu64 " %.64s", ask, sandbox, text);
    if (ask == CLIENT_ASK_CHANGES && !process_pipe(&reader, &writer, err))
        return false;
    if (!fd_send(CLIENT_FD_PARENT, buffer_bytes(&question), &writer, writer >= 0))
        return error_system(err, "hutch has gone");
    fd_close(&writer);
    if (reader >= 0)
        take_patch(reader, answer);

    poll(&(struct pollfd){CLIENT_FD_PARENT, POLLIN, 0}, 1, -1);
    if (fd_receive(CLIENT_FD_PARENT, reply, CLIENT_TEXT_MAX, fds) <= 0)
        return error_set(err, ERROR_FAILED, "hutch has gone");
    if (reply[0] != CLIENT_DONE)
        return error_set(err, ERROR_FAILED, "%.4000s", reply + 1);
    if (fd_out)
        *fd_out = fds[0];
    else
        buffer_append_text(answer, reply + 1);
    return true;
}
