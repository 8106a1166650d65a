/* The server's life cycle, and the documents that are open. */
#include "spec/lsp/server.h"

#include <stdlib.h>
#include <string.h>

#include "base/rpc.h"
#include "base/text.h"
#include "base/version.h"
#include "spec/lsp/request.h"

#define NOT_INITIALIZED "-32002"

/* Documents are sent whole: a spec is small, and a lost change then heals with the next. */
static const char capabilities[] =
    "{\"positionEncoding\":\"utf-16\","
    "\"textDocumentSync\":{\"openClose\":true,\"change\":1,\"save\":true},"
    "\"completionProvider\":{\"triggerCharacters\":[\" \",\"[\",\"{\",\"/\",\"\\\"\"]},"
    "\"hoverProvider\":true,\"definitionProvider\":true,\"documentSymbolProvider\":true,"
    "\"codeActionProvider\":{\"codeActionKinds\":[\"quickfix\",\"source.fixAll\"]}}";

static const struct question {
    const char *method;
    void (*answer)(struct lsp_request *request);
} questions[] = {
    {"textDocument/completion", answer_completion},
    {"textDocument/hover", answer_hover},
    {"textDocument/definition", answer_definition},
    {"textDocument/documentSymbol", answer_outline},
    {"textDocument/codeAction", answer_code_actions},
};

struct open_file {
    struct open_file *next;
    struct buffer uri, text;
    bool needs_lint;
};

static struct open_file **find_file(struct lsp_server *server, const char *uri)
{
    struct open_file **link = &server->files;

    while (*link && !text_equal(buffer_text(&(*link)->uri), uri))
        link = &(*link)->next;
    return link;
}

static void close_file(struct open_file **link)
{
    struct open_file *file = *link;

    *link = file->next;
    buffer_free(&file->uri);
    buffer_free(&file->text);
    free(file);
}

void server_free(struct lsp_server *server)
{
    while (server->files)
        close_file(&server->files);
    buffer_free(&server->reader.input);
    buffer_free(&server->output);
}

static struct lsp_request request_for(struct arena *arena, const struct open_file *file,
                                      struct json_writer *json)
{
    struct lsp_request request = {.arena = arena, .uri = buffer_text(&file->uri), .json = json};
    struct error err;

    /* Text from JSON is UTF-8 already, so decoding has nothing to fail at. */
    if (source_decode(arena, bytes_of_text(buffer_text(&file->text)), &request.source, &err))
        request.path = uri_to_path(arena, request.uri);
    return request;
}

static void send_message(struct lsp_server *server, struct json_writer *json)
{
    json_end_object(json);
    frame_append(&server->output, buffer_bytes(json->out));
}

static void publish(struct lsp_server *server, const struct open_file *file, bool is_closing)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer message = {0};
    struct json_writer json = {.out = &message};
    struct lsp_request request = request_for(&arena, file, &json);

    rpc_begin_notification(&json, "textDocument/publishDiagnostics");
    json_begin_object(&json, "params");
    json_put_text(&json, "uri", request.uri);
    if (is_closing)
        json_put_raw(&json, "diagnostics", "[]");
    else
        put_diagnostics(&request);
    json_end_object(&json);
    send_message(server, &json);
}

void server_publish(struct lsp_server *server)
{
    for (struct open_file *file = server->files; file && !server->is_shut_down; file = file->next) {
        if (file->needs_lint)
            publish(server, file, false);
        file->needs_lint = false;
    }
}

static void set_text(struct open_file *file, const char *text)
{
    if (text) {
        buffer_clear(&file->text);
        buffer_append_text(&file->text, text);
    }
    file->needs_lint = true;
}

static void take_notification(struct lsp_server *server, const char *method, const cJSON *params)
{
    const cJSON *document = json_get(params, "textDocument");
    const char *uri = json_text(document, "uri");
    struct open_file **link = find_file(server, uri);

    if (uri && !*link && text_equal(method, "textDocument/didOpen")) {
        *link = memset(memory_resize(NULL, 1, sizeof **link), 0, sizeof **link);
        buffer_append_text(&(*link)->uri, uri);
    }
    if (*link && text_equal(method, "textDocument/didClose")) {
        publish(server, *link, true);
        close_file(link);
    } else if (*link) {
        set_text(*link, json_text(document, "text"));
        JSON_EACH (change, json_get(params, "contentChanges"))
            if (!json_get(change, "range"))
                set_text(*link, json_text(change, "text"));
    } else if (text_equal(method, "workspace/didChangeWatchedFiles")) {
        for (struct open_file *file = server->files; file; file = file->next)
            file->needs_lint = true;
    }
}

static void put_introduction(struct json_writer *json)
{
    json_begin_object(json, "result");
    json_put_raw(json, "capabilities", capabilities);
    json_put_raw(json, "serverInfo", "{\"name\":\"hutch\",\"version\":\"" HUTCH_VERSION "\"}");
    json_end_object(json);
}

static void answer_question(struct lsp_server *server, struct arena *arena, const char *method,
                            const cJSON *params, struct json_writer *json)
{
    const struct open_file *file =
        *find_file(server, json_text(json_get(params, "textDocument"), "uri"));
    const struct question *question = questions;

    while (question < questions + COUNT_OF(questions) && !text_equal(question->method, method))
        question++;
    if (question == questions + COUNT_OF(questions)) {
        rpc_put_error(json, RPC_METHOD_NOT_FOUND, "hutch has no such method", NULL);
    } else if (!file) {
        rpc_put_error(json, RPC_INVALID_PARAMS, "the document is not open", NULL);
    } else if (file->text.size > YAML_SIZE_MAX) {
        json_put_raw(json, "result", "null");
    } else {
        struct lsp_request request = request_for(arena, file, json);
        request.params = params;
        question->answer(&request);
    }
}

static void answer(struct lsp_server *server, struct arena *arena,
                   const struct rpc_message *message, struct json_writer *json)
{
    const char *method = message->method;

    if (!method || server->is_shut_down) {
        rpc_put_error(json, RPC_INVALID_REQUEST,
                      method ? "the server is shut down" : "there is no method", NULL);
    } else if (text_equal(method, "initialize")) {
        server->is_initialized = true;
        put_introduction(json);
    } else if (!server->is_initialized) {
        rpc_put_error(json, NOT_INITIALIZED, "send initialize first", NULL);
    } else if (text_equal(method, "shutdown")) {
        server->is_shut_down = true;
        json_put_raw(json, "result", "null");
    } else {
        answer_question(server, arena, method, message->params, json);
    }
}

static void take_message(struct lsp_server *server, enum lsp_frame frame, struct bytes body)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer reply = {0};
    struct json_writer json = {.out = &reply};
    struct rpc_message message = {.id = "null"};
    struct error err;
    bool is_read = frame == FRAME_MESSAGE
                       ? rpc_parse(&arena, body, &message, &err)
                       : error_set(&err, ERROR_INVALID, "the message is too large");

    if (message.is_notification) {
        server->has_exited = text_equal(message.method, "exit");
        if (server->is_initialized && !server->is_shut_down)
            take_notification(server, message.method, message.params);
        return;
    }
    rpc_begin_answer(&json, message.id);
    if (is_read)
        answer(server, &arena, &message, &json);
    else
        rpc_put_error(&json, RPC_PARSE_ERROR, err.message, NULL);
    send_message(server, &json);
}

bool server_receive(struct lsp_server *server, struct bytes input, struct error *err)
{
    enum lsp_frame frame = FRAME_MESSAGE;
    struct bytes body = {0};

    buffer_append(&server->reader.input, input.data, input.size);
    while (frame != FRAME_INCOMPLETE && !server->has_exited) {
        if (!frame_take(&server->reader, &frame, &body, err))
            return false;
        if (frame != FRAME_INCOMPLETE)
            take_message(server, frame, body);
    }
    return true;
}
