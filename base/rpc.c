/* JSON-RPC 2.0 messages. */
#include "base/rpc.h"

#include "base/units.h"

const char *rpc_id(struct arena *arena, const cJSON *id)
{
    AUTO_BUFFER struct buffer text = {0};

    if (id && cJSON_IsNumber(id) && id->valuedouble >= -(double)UNITS_MAX &&
        id->valuedouble <= (double)UNITS_MAX)
        return arena_printf(arena, "%.17g", id->valuedouble);
    json_put_text(&(struct json_writer){.out = &text}, NULL, cJSON_GetStringValue(id));
    return arena_text(arena, buffer_text(&text));
}

bool rpc_parse(struct arena *arena, struct bytes text, struct rpc_message *message_out,
               struct error *err)
{
    const cJSON *root = NULL;

    *message_out = (struct rpc_message){.id = "null"};
    if (!json_parse(arena, text, &root, err))
        return false;
    message_out->id = rpc_id(arena, json_get(root, "id"));
    message_out->method = json_text(root, "method");
    message_out->params = json_get(root, "params");
    message_out->is_notification = message_out->method && !json_get(root, "id");
    return true;
}

static void begin(struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_put_text(json, "jsonrpc", "2.0");
}

void rpc_begin_notification(struct json_writer *json, const char *method)
{
    begin(json);
    json_put_text(json, "method", method);
}

void rpc_begin_answer(struct json_writer *json, const char *id)
{
    begin(json);
    json_put_raw(json, "id", id);
}

void rpc_put_error(struct json_writer *json, const char *code, const char *message,
                   const char *data)
{
    json_begin_object(json, "error");
    json_put_raw(json, "code", code);
    json_put_text(json, "message", message);
    if (data)
        json_put_raw(json, "data", data);
    json_end_object(json);
}
