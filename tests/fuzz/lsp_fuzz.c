/* Any bytes as a client's stream, and as a document to ask about. Each answer is framed JSON. */
#include <string.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "spec/lsp/server.h"
#include "tests/support/fuzz.h"

static void check_answers(struct lsp_server *server)
{
    struct frame_reader reader = {.input = server->output};
    struct bytes body = {0};
    struct error err;

    for (enum lsp_frame frame = FRAME_MESSAGE; frame == FRAME_MESSAGE;) {
        AUTO_ARENA struct arena arena = {0};
        const cJSON *root = NULL;
        fuzz_require(frame_take(&reader, &frame, &body, &err));
        fuzz_require(frame != FRAME_MESSAGE || json_parse(&arena, body, &root, &err));
    }
    fuzz_require(reader.input.size == 0);
}

static void send_framed(struct lsp_server *server, const char *body)
{
    AUTO_BUFFER struct buffer framed = {0};
    struct error err;

    frame_append(&framed, bytes_of_text(body));
    fuzz_require(server_receive(server, buffer_bytes(&framed), &err));
}

/* The document is no file, so that nothing on the disk is looked at. The cursor is at a '^'. */
static void ask_about(struct lsp_server *server, char *text)
{
    static const char *const methods[] = {"completion", "hover", "definition", "documentSymbol",
                                          "codeAction"};
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer quoted = {0};
    size_t cursor = strcspn(text, "^"), line = 0, column = 0;

    for (size_t i = 0; i < cursor; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 0 : column + 1;
    }
    if (text[cursor])
        memmove(text + cursor, text + cursor + 1, strlen(text + cursor));
    json_put_text(&(struct json_writer){.out = &quoted}, NULL, text);
    send_framed(server,
                arena_printf(&arena,
                             "{\"method\":\"textDocument/"
                             "didOpen\",\"params\":{\"textDocument\":{\"uri\":\"a\",\"text\":%s}}}",
                             buffer_text(&quoted)));
    const char *place = arena_printf(&arena, "{\"line\":%zu,\"character\":%zu}", line, column);
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        send_framed(server, arena_printf(&arena,
                                         "{\"id\":1,\"method\":\"textDocument/"
                                         "%s\",\"params\":{\"textDocument\":{\"uri\":\"a\"},"
                                         "\"position\":%s,\"range\":{\"start\":%s,\"end\":%s}}}",
                                         methods[i], place, place, place));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SERVER struct lsp_server server = {.is_initialized = true};
    char *text = arena_copy(&arena, data, size);
    struct error err;

    if (memmem(data, size, "file", 4) && memmem(data, size, "uri", 3))
        return 0;
    if (text[0] == 'C') {
        for (size_t at = 0, piece = 1; at < size; at += piece, piece = 2 * piece + 1)
            if (!server_receive(&server, (struct bytes){text + at, SMALLER(piece, size - at)},
                                &err))
                break;
    } else if (text[0] == '{' && strstr(text, "method")) {
        send_framed(&server, text);
    } else {
        ask_about(&server, text);
    }
    server_publish(&server);
    check_answers(&server);
    return 0;
}
