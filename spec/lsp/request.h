/* Within spec/lsp/: a question about one document, and the functions that answer. */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "spec/fields/document.h"

struct lsp_request {
    struct arena *arena;
    const cJSON *params;
    const char *uri;
    const char *path; /* NULL if the document is no file */
    struct yaml_source source;
    struct json_writer *json;
};

/* Each of these writes the member "result". */
void answer_completion(struct lsp_request *request);
void answer_hover(struct lsp_request *request);
void answer_definition(struct lsp_request *request);
void answer_outline(struct lsp_request *request);
void answer_code_actions(struct lsp_request *request);

/* Writes the member "diagnostics". */
void put_diagnostics(struct lsp_request *request);

/* Positions in both directions. A malformed one is the start of the text. */
uint32_t request_offset(const struct lsp_request *request, const cJSON *position);
void put_range(struct lsp_request *request, const char *key, struct range range);
void put_text_edit(struct lsp_request *request, const char *key, struct edit edit);
void put_markdown(struct lsp_request *request, const char *key, const char *markdown);

/* The path that a file: URI names, or NULL. */
const char *uri_to_path(struct arena *arena, const char *uri);
