/* JSON-RPC 2.0 messages, for the language server and the MCP server. Each frames them its own way.
 */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"

#define RPC_PARSE_ERROR "-32700"
#define RPC_INVALID_REQUEST "-32600"
#define RPC_METHOD_NOT_FOUND "-32601"
#define RPC_INVALID_PARAMS "-32602"

struct rpc_message {
    const char *id;     /* as JSON, which is null for one that can't be told */
    const char *method; /* NULL if it has none */
    const cJSON *params;
    bool is_notification;
};

/* *MESSAGE_OUT has an id to answer even after a failure. */
MUST_USE bool rpc_parse(struct arena *arena, struct bytes text, struct rpc_message *message_out,
                        struct error *err);

/* An id as JSON, so that two can be compared as text. */
const char *rpc_id(struct arena *arena, const cJSON *id);

/* Each opens the message's object, which the caller ends. */
void rpc_begin_notification(struct json_writer *json, const char *method);
void rpc_begin_answer(struct json_writer *json, const char *id);

/* DATA is JSON, or NULL. */
void rpc_put_error(struct json_writer *json, const char *code, const char *message,
                   const char *data);
