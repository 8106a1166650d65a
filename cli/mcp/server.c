/* The Model Context Protocol on stdio: one message a line, with or without a handshake. */
#include "cli/mcp/server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"

/* A request of this version names it in its `_meta`. The others begin with `initialize`. */
#define MODERN_VERSION "2026-07-28"
#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define UNSUPPORTED_VERSION "-32022"
static const char *const older_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05",
                                             "2024-10-07"};

#define SERVER_INFO "{\"name\":\"hutch\",\"version\":\"" HUTCH_VERSION "\"}"

bool mcp_open(struct mcp_server *server, int fd, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int plan = fd;

    server->ask = mcp_ask_parent;
    return fd_read_all(plan, PLAN_SIZE_MAX, &text, err) &&
           plan_parse(&server->arena, buffer_bytes(&text), &server->plan, err);
}

static void end_message(struct json_writer *json)
{
    json_end_object(json);
    buffer_append_text(json->out, "\n");
}

static void refuse(struct mcp_server *server, const char *id, const char *code, const char *why,
                   const char *data)
{
    struct json_writer json = {.out = &server->output};

    rpc_begin_answer(&json, id);
    rpc_put_error(&json, code, why, data);
    end_message(&json);
}

static void begin_result(struct json_writer *json, const char *id, bool is_modern)
{
    rpc_begin_answer(json, id);
    json_begin_object(json, "result");
    if (is_modern) {
        json_put_text(json, "resultType", "complete");
        json_put_raw(json, "_meta", "{\"io.modelcontextprotocol/serverInfo\":" SERVER_INFO "}");
    }
}

static void end_result(struct json_writer *json)
{
    json_end_object(json);
    end_message(json);
}

static bool is_offered(const struct mcp_server *server, const struct mcp_tool *tool)
{
    return !tool->is_offered || tool->is_offered(&server->plan);
}

static void put_tools(struct json_writer *json, const struct mcp_server *server)
{
    AUTO_ARENA struct arena arena = {0};

    json_begin_array(json, "tools");
    for (const struct mcp_tool *tool = mcp_tools; tool->name; tool++) {
        if (!is_offered(server, tool))
            continue;
        json_begin_object(json, NULL);
        json_put_text(json, "name", tool->name);
        json_put_text(json, "description", tool->description);
        json_begin_object(json, "inputSchema");
        json_put_text(json, "type", "object");
        json_put_raw(json, "properties", mcp_properties(&arena, &server->plan, tool));
        json_put_raw(json, "required", tool->required);
        json_put_bool(json, "additionalProperties", false);
        json_end_object(json);
        json_begin_object(json, "annotations");
        json_put_bool(json, "readOnlyHint", tool->is_read_only);
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_introduction(struct json_writer *json, const struct mcp_server *server,
                             const struct rpc_message *message)
{
    AUTO_ARENA struct arena arena = {0};
    const char *version = older_versions[0];

    for (size_t i = 0; i < COUNT_OF(older_versions); i++)
        if (text_equal(json_text(message->params, "protocolVersion"), older_versions[i]))
            version = older_versions[i];
    if (text_equal(message->method, "initialize")) {
        json_put_text(json, "protocolVersion", version);
        json_put_raw(json, "serverInfo", SERVER_INFO);
    } else {
        json_put_raw(json, "supportedVersions", "[\"" MODERN_VERSION "\"]");
    }
    json_put_raw(json, "capabilities", "{\"tools\":{}}");
    json_put_text(json, "instructions", mcp_instructions(&arena, &server->plan));
}

static void drop_job(struct mcp_server *server, size_t index)
{
    mcp_job_free(server->jobs[index]);
    for (server->job_count--; index < server->job_count; index++)
        server->jobs[index] = server->jobs[index + 1];
}

static void advance_jobs(struct mcp_server *server)
{
    bool is_anothers_turn = false;

    for (size_t i = 0; i < server->job_count;) {
        struct mcp_job *job = server->jobs[i];
        struct json_writer json = {.out = &server->output};

        if ((job->tool->takes_turns && is_anothers_turn) || !mcp_job_advance(server, job)) {
            is_anothers_turn |= job->tool->takes_turns;
            i++;
            continue;
        }
        begin_result(&json, job->id, job->is_modern);
        mcp_put_result(&json, job);
        end_result(&json);
        drop_job(server, i);
    }
}

/* The job takes ARENA, in which its arguments lie. */
static void add_job(struct mcp_server *server, struct arena *arena,
                    const struct rpc_message *message, bool is_modern)
{
    const struct mcp_tool *tool = mcp_tools;

    while (tool->name && !(text_equal(tool->name, json_text(message->params, "name")) &&
                           is_offered(server, tool)))
        tool++;
    if (!tool->name) {
        refuse(server, message->id, RPC_INVALID_PARAMS, "there is no such tool", NULL);
    } else if (server->job_count == MCP_JOBS_MAX) {
        refuse(server, message->id, RPC_INVALID_REQUEST, "too many tools are at work", NULL);
    } else {
        struct mcp_job *job = server->jobs[server->job_count++] =
            memory_resize(NULL, 1, sizeof *job);
        *job = (struct mcp_job){
            .arena = *arena,
            .id = message->id,
            .tool = tool,
            .arguments = json_get(message->params, "arguments"),
            .is_modern = is_modern,
            .caller.wire.fd = -1,
        };
        *arena = (struct arena){0};
    }
}

/* Closing its connection ends the command. A cancelled request gets no answer. */
static void cancel(struct mcp_server *server, const char *id)
{
    for (size_t i = server->job_count; i > 0; i--)
        if (text_equal(server->jobs[i - 1]->id, id))
            drop_job(server, i - 1);
}

static void answer(struct mcp_server *server, struct arena *arena,
                   const struct rpc_message *message)
{
    const cJSON *named = json_get(json_get(message->params, "_meta"), VERSION_KEY);
    const char *method = message->method;
    bool introduces = text_equal(method, "initialize") || text_equal(method, "server/discover");
    bool is_modern = named || text_equal(method, "server/discover");
    struct json_writer json = {.out = &server->output};

    if (named && !text_equal(cJSON_GetStringValue(named), MODERN_VERSION)) {
        refuse(server, message->id, UNSUPPORTED_VERSION, "hutch has no such version",
               arena_printf(arena, "{\"supported\":[\"" MODERN_VERSION "\"],\"requested\":%s}",
                            rpc_id(arena, named)));
    } else if (text_equal(method, "tools/call")) {
        add_job(server, arena, message, is_modern);
    } else if (introduces || text_equal(method, "tools/list") || text_equal(method, "ping")) {
        begin_result(&json, message->id, is_modern);
        if (introduces)
            put_introduction(&json, server, message);
        else if (text_equal(method, "tools/list"))
            put_tools(&json, server);
        if (is_modern) {
            json_put_number(&json, "ttlMs", 0);
            json_put_text(&json, "cacheScope", "private");
        }
        end_result(&json);
    } else {
        refuse(server, message->id, method ? RPC_METHOD_NOT_FOUND : RPC_INVALID_REQUEST,
               method ? "hutch has no such method" : "there is no method", NULL);
    }
}

/*
 * A model may write \u0000, or half of a surrogate pair, which hutch's JSON does not take. Its
 * client would wait for ever for an error that has the request's id.
 */
static const char *id_despite_escapes(struct arena *arena, struct bytes line)
{
    char *plain = arena_copy(arena, line.data, line.size);
    struct rpc_message message;
    struct error ignored;

    for (char *escape = plain; (escape = strstr(escape, "\\u")); escape += 2)
        escape[1] = 'n';
    return rpc_parse(arena, (struct bytes){plain, line.size}, &message, &ignored) ? message.id
                                                                                  : "null";
}

static void take_line(struct mcp_server *server, struct bytes line)
{
    AUTO_ARENA struct arena arena = {0};
    struct rpc_message message;
    struct error err;

    if (strspn(line.data, " \t\r") >= line.size)
        return;
    if (!rpc_parse(&arena, line, &message, &err))
        refuse(server, id_despite_escapes(&arena, line), RPC_PARSE_ERROR, err.message, NULL);
    else if (!message.is_notification)
        answer(server, &arena, &message);
    else if (text_equal(message.method, "notifications/cancelled"))
        cancel(server, rpc_id(&arena, json_get(message.params, "requestId")));
}

void mcp_receive(struct mcp_server *server, struct bytes input)
{
    struct buffer *lines = &server->input;
    size_t start = 0;

    buffer_append(lines, input.data, input.size);
    for (const char *end = NULL; (end = memchr(buffer_text(lines) + server->scanned, '\n',
                                               lines->size - server->scanned));) {
        server->scanned = (size_t)(end - lines->data) + 1;
        if (!server->is_skipping)
            take_line(server, (struct bytes){lines->data + start, server->scanned - 1 - start});
        server->is_skipping = false;
        start = server->scanned;
    }
    if (!server->is_skipping && lines->size - start > MCP_MESSAGE_MAX) {
        refuse(server, "null", RPC_PARSE_ERROR, "the message is too large", NULL);
        server->is_skipping = true;
    }
    buffer_consume(lines, server->is_skipping ? lines->size : start);
    server->scanned = lines->size;
    advance_jobs(server);
}

/* Returns whether stdin can be read. */
static bool await(struct mcp_server *server)
{
    struct pollfd watches[1 + MCP_JOBS_MAX] = {{STDIN_FILENO, POLLIN, 0}};
    uint64_t now = clock_milliseconds(), patience = INT32_MAX;

    for (size_t i = 0; i < server->job_count; i++) {
        struct mcp_job *job = server->jobs[i];

        watches[1 + i] = (struct pollfd){job->caller.wire.fd, caller_flush(&job->caller), 0};
        if (job->has_begun)
            patience = SMALLER(patience, job->deadline - SMALLER(job->deadline, now));
    }
    return poll(watches, 1 + server->job_count, (int)patience) > 0 && watches[0].revents;
}

static bool flush(struct buffer *output, struct error *err)
{
    for (ssize_t count = 0; output->size > 0; buffer_consume(output, (size_t)LARGER(count, 0))) {
        poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        if ((count = write(STDOUT_FILENO, output->data, output->size)) < 0 && errno != EAGAIN)
            return error_system(err, "can't write to stdout");
    }
    return true;
}

bool mcp_serve(struct mcp_server *server, struct error *err)
{
    static char data[64 * KIB];

    for (;;) {
        ssize_t count = await(server) ? read(STDIN_FILENO, data, sizeof data) : -1;

        if (count == 0)
            return true;
        mcp_receive(server, (struct bytes){data, (size_t)LARGER(count, 0)});
        if (!flush(&server->output, err))
            return false;
    }
}

void mcp_free(struct mcp_server *server)
{
    while (server->job_count > 0)
        drop_job(server, 0);
    buffer_free(&server->input);
    buffer_free(&server->output);
    arena_free(&server->arena);
}
