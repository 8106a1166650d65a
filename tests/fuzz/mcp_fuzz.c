/* Whatever a model asks and its guest replies, the MCP server writes one JSON object a line. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/mcp/server.h"
#include "tests/support/fuzz.h"

#define REPLY_MAX (64 * KIB)

static struct bytes reply;

static bool answer(enum client_ask ask, uint64_t sandbox, const char *text, int *fd_out,
                   struct buffer *said, struct error *err)
{
    int ends[2];

    (void)sandbox;
    if (!fd_out) {
        buffer_append_text(said, text);
        return ask != CLIENT_ASK_ROLLBACK || error_set(err, ERROR_MISSING, "no");
    }
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
                 write(ends[1], reply.data, SMALLER(reply.size, REPLY_MAX)) >= 0);
    close(ends[1]);
    *fd_out = ends[0];
    return true;
}

/* Up to a NUL byte the input is the model's, and after it the guest's reply to each call. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct grant workspace = {"repo", GRANT_WORKSPACE, .path = "/repo"};
    const char *command[] = {CALLS_PROGRAM, CALLS_WITH_PYTHON};
    struct mcp_server server = {.plan = {.command = {command, 2, 2},
                                         .workdir = "/",
                                         .forks = 2,
                                         .grants = {&workspace, 1, 1}},
                                .ask = answer};
    size_t asked = strnlen((const char *)data, size);

    reply =
        (struct bytes){(const char *)data + asked + (asked < size), size - asked - (asked < size)};
    mcp_receive(&server, (struct bytes){(const char *)data, asked / 2});
    mcp_receive(&server, (struct bytes){(const char *)data + asked / 2, asked - asked / 2});
    for (unsigned turns = 0; server.job_count > 0; turns++) {
        fuzz_require(turns < 8 * MCP_JOBS_MAX);
        mcp_receive(&server, (struct bytes){0});
    }
    /* That is sound JSON, which only hutch's own reader refuses. */
    for (char *nul = server.output.data; nul && (nul = strstr(nul, "\\u0000"));)
        nul[5] = '1';
    for (const char *line = buffer_text(&server.output), *end = NULL; *line; line = end + 1) {
        AUTO_ARENA struct arena arena = {0};
        const cJSON *parsed = NULL;
        struct error err;

        end = strchr(line, '\n');
        fuzz_require(
            end && json_parse(&arena, (struct bytes){line, (size_t)(end - line)}, &parsed, &err) &&
            cJSON_IsObject(parsed));
    }
    mcp_free(&server);
    return 0;
}
