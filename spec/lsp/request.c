/* The protocol's small structures. */
#include "spec/lsp/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

uint32_t request_offset(const struct lsp_request *request, const cJSON *position)
{
    uint64_t line = 0, column = 0;
    struct error err;

    if (!json_need_number(position, "line", &line, &err) ||
        !json_need_number(position, "character", &column, &err))
        return 0;
    return source_offset(&request->source, line, column);
}

static void put_position(struct lsp_request *request, const char *key, uint32_t offset)
{
    struct position position = source_position(&request->source, offset);

    json_begin_object(request->json, key);
    json_put_number(request->json, "line", position.line);
    json_put_number(request->json, "character", position.utf16_column);
    json_end_object(request->json);
}

void put_range(struct lsp_request *request, const char *key, struct range range)
{
    json_begin_object(request->json, key);
    put_position(request, "start", range.start);
    put_position(request, "end", range.end);
    json_end_object(request->json);
}

void put_text_edit(struct lsp_request *request, const char *key, struct edit edit)
{
    json_begin_object(request->json, key);
    put_range(request, "range", edit.range);
    json_put_text(request->json, "newText", edit.text);
    json_end_object(request->json);
}

void put_markdown(struct lsp_request *request, const char *key, const char *markdown)
{
    json_begin_object(request->json, key);
    json_put_text(request->json, "kind", "markdown");
    json_put_text(request->json, "value", markdown);
    json_end_object(request->json);
}

const char *uri_to_path(struct arena *arena, const char *uri)
{
    if (!text_starts_with(uri, "file:///"))
        return NULL;
    char *path = arena_text(arena, uri), *end = path;

    for (const char *at = uri + strlen("file://"); *at; end++) {
        if (*at == '%' && strspn(at + 1, DIGITS "abcdefABCDEF") >= 2) {
            *end = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 3;
        } else {
            *end = *at++;
        }
        if (!*end)
            return NULL;
    }
    *end = '\0';
    return path;
}
