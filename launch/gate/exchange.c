/* HTTP on one inspected connection: checks and rewrites requests, and masks replies. */
#include "launch/gate/exchange.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* The gate writes these itself, or leaves them out. */
static const char *const framing_fields[] = {"Content-Length", "Transfer-Encoding", "Trailer",
                                             NULL};
static const char *const connection_fields[] = {"Host", "Connection", "Upgrade", "HTTP2-Settings",
                                                NULL};

/* With these a guest could ask for a reply in a form that the gate can't mask. */
static const char *const coding_fields[] = {"Accept-Encoding", "TE", "Sec-WebSocket-Extensions",
                                            NULL};

/* Frameworks take these in place of the request's own method or path. */
static const char *const override_fields[] = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                              "X-Method-Override",      "X-Original-URL",
                                              "X-Rewrite-URL",          NULL};

void exchange_start(struct exchange *exchange)
{
    message_start(&exchange->request, HTTP_REQUEST);
    message_start(&exchange->reply, HTTP_RESPONSE);
}

void exchange_free(struct exchange *exchange)
{
    message_free(&exchange->request);
    message_free(&exchange->reply);
    path_free(&exchange->path);
    buffer_free(&exchange->held);
    buffer_free(&exchange->websocket.held);
}

static bool names_granted_host(const struct exchange *exchange)
{
    struct destination named;
    const char *value;

    return message_find(&exchange->request, "Host", &value) == 1 &&
           destination_parse(bytes_of_text(value), &named) &&
           text_equal(named.host.s, exchange->destination.host.s) &&
           (named.port == 0 || named.port == exchange->destination.port);
}

static bool is_forwarded(const struct exchange *exchange, const char *name)
{
    return !field_is_one_of(name, framing_fields) && !field_is_one_of(name, connection_fields) &&
           !(exchange->secrets_here && field_is_one_of(name, coding_fields));
}

/* Turns a complete head into the facts that the rules judge. */
static const char *examine_request(struct exchange *exchange)
{
    const struct message *request = &exchange->request;
    const char *target = buffer_text(&request->line);
    llhttp_method_t method = request->parser.method;
    bool has_body = request->framing == FRAMING_CHUNKED || request->length > 0;
    const char *upgrade;

    if (method == HTTP_CONNECT || strpbrk(target, " \t#") ||
        !path_parse((struct bytes){target, strcspn(target, "?")}, &exchange->path))
        return "malformed-request";
    exchange->facts = (struct request_facts){
        .method = llhttp_method_name(method),
        .path = &exchange->path,
        .is_encrypted = exchange->is_encrypted,
        .may_hide_another = has_body && (method == HTTP_GET || method == HTTP_HEAD),
    };
    for (struct message_field field = {0}; message_next_field(request, &field);) {
        exchange->facts.may_hide_another |= field_is_one_of(field.name, override_fields);
        if (is_forwarded(exchange, field.name))
            exchange->facts.secrets |=
                secrets_find(exchange->secrets, exchange->secrets_here, field.value);
    }
    exchange->wants_websocket = method == HTTP_GET && !has_body &&
                                message_find(request, "Upgrade", &upgrade) == 1 &&
                                strcasecmp(upgrade, "websocket") == 0;
    return names_granted_host(exchange) ? NULL : "other-host";
}

void exchange_admit(struct exchange *exchange, struct buffer *to_server)
{
    const struct message *request = &exchange->request;
    const char *host;

    message_find(request, "Host", &host);
    buffer_printf(to_server, "%s %s%s HTTP/1.%u\r\nHost: %s\r\n", exchange->facts.method,
                  buffer_text(&exchange->path.normal), strchrnul(buffer_text(&request->line), '?'),
                  request->parser.http_minor, host);
    for (struct message_field field = {0}; message_next_field(request, &field);) {
        if (!is_forwarded(exchange, field.name))
            continue;
        buffer_printf(to_server, "%s: ", field.name);
        secrets_fill(exchange->secrets, exchange->facts.secrets, field.value, to_server);
        buffer_append_text(to_server, "\r\n");
    }
    if (exchange->secrets_here)
        buffer_append_text(to_server, "Accept-Encoding: identity\r\n");
    if (exchange->wants_websocket)
        buffer_append_text(to_server, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (request->keeps_alive != (request->parser.http_minor == 1))
        buffer_printf(to_server, "Connection: %s\r\n",
                      request->keeps_alive ? "keep-alive" : "close");
    message_write_framing(request, to_server);
    exchange->reply.expects_no_body = request->parser.method == HTTP_HEAD;
    exchange->is_answered = false;
    exchange->state = EXCHANGE_SENDING;
}

bool exchange_refuse(struct exchange *exchange, const char *status, const char *text,
                     struct buffer *to_guest)
{
    bool can_answer = !exchange->has_reply_head && exchange->state != EXCHANGE_TUNNEL;

    if (can_answer)
        buffer_printf(to_guest,
                      "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                      "Connection: close\r\n\r\n%s\n",
                      status, strlen(text) + 1, text);
    exchange->state = EXCHANGE_REFUSED;
    return can_answer;
}

const char *exchange_send(struct exchange *exchange, struct buffer *from_guest,
                          struct buffer *to_server)
{
    struct message *request = &exchange->request;

    if (exchange->state == EXCHANGE_SENDING) {
        if (!message_read(request, from_guest))
            return "malformed-request";
        message_write_body(request, buffer_bytes(&request->body), to_server);
        buffer_clear(&request->body);
        exchange->state = request->is_complete ? EXCHANGE_WAITING : EXCHANGE_SENDING;
    }
    if (exchange->state == EXCHANGE_WAITING && exchange->is_answered) {
        message_start(request, HTTP_REQUEST);
        exchange->facts = (struct request_facts){0};
        exchange->wants_websocket = false;
        exchange->state = EXCHANGE_READING;
    }
    if (exchange->state == EXCHANGE_READING) {
        if (!message_read(request, from_guest))
            return "malformed-request";
        if (request->has_head) {
            exchange->state = EXCHANGE_DECIDING;
            return examine_request(exchange);
        }
    }
    if (exchange->state == EXCHANGE_TUNNEL)
        buffer_append(to_server, from_guest->data, from_guest->size);
    if (exchange->state == EXCHANGE_TUNNEL || exchange->state == EXCHANGE_REFUSED)
        buffer_clear(from_guest);
    return NULL;
}

static const struct mask *mask_of(const struct exchange *exchange)
{
    static const struct mask none = {0};

    return exchange->secrets_here ? &exchange->secrets->mask : &none;
}

static const char *examine_reply(const struct exchange *exchange)
{
    const struct message *reply = &exchange->reply;
    bool switches = reply->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;

    if (switches && !(exchange->wants_websocket && exchange->state == EXCHANGE_WAITING))
        return "malformed-reply";
    for (struct message_field field = {0};
         exchange->secrets_here && message_next_field(reply, &field);) {
        if (strcasecmp(field.name, "Sec-WebSocket-Extensions") == 0 ||
            (strcasecmp(field.name, "Content-Encoding") == 0 && !reply->expects_no_body &&
             strcasecmp(field.value, "identity") != 0))
            return "compressed-reply";
    }
    return NULL;
}

static void write_reply_head(const struct exchange *exchange, struct buffer *to_guest)
{
    const struct message *reply = &exchange->reply;
    AUTO_BUFFER struct buffer head = {0};

    buffer_printf(&head, "%s\r\n", buffer_text(&reply->line));
    for (struct message_field field = {0}; message_next_field(reply, &field);)
        if (!field_is_one_of(field.name, framing_fields))
            buffer_printf(&head, "%s: %s\r\n", field.name, field.value);
    mask_apply(mask_of(exchange), &head);
    buffer_printf(to_guest, "HTTP/1.%u %03u %s", reply->parser.http_minor,
                  reply->parser.status_code, buffer_text(&head));
    message_write_framing(reply, to_guest);
}

static void write_reply_body(struct exchange *exchange, struct buffer *to_guest)
{
    struct message *reply = &exchange->reply;
    AUTO_BUFFER struct buffer masked = {0};

    if (exchange->secrets_here)
        mask_feed(mask_of(exchange), &exchange->held, buffer_bytes(&reply->body),
                  reply->is_complete, &masked);
    message_write_body(reply, buffer_bytes(exchange->secrets_here ? &masked : &reply->body),
                       to_guest);
    buffer_clear(&reply->body);
}

static void end_reply(struct exchange *exchange)
{
    unsigned status = exchange->reply.parser.status_code;

    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
        exchange->state = EXCHANGE_TUNNEL;
    exchange->is_answered = status >= HTTP_STATUS_OK;
    exchange->has_reply_head = false;
    message_start(&exchange->reply, HTTP_RESPONSE);
    exchange->reply.expects_no_body =
        !exchange->is_answered && exchange->request.parser.method == HTTP_HEAD;
}

const char *exchange_receive(struct exchange *exchange, struct buffer *from_server, bool has_ended,
                             struct buffer *to_guest)
{
    struct message *reply = &exchange->reply;

    while (exchange->state != EXCHANGE_TUNNEL && exchange->state != EXCHANGE_REFUSED) {
        if (!message_read(reply, from_server))
            return "malformed-reply";
        if (has_ended)
            message_read_end(reply);
        if (!reply->has_head)
            return NULL;
        if (!exchange->has_reply_head) {
            const char *refusal = examine_reply(exchange);
            if (refusal)
                return refusal;
            write_reply_head(exchange, to_guest);
            exchange->has_reply_head = true;
        }
        write_reply_body(exchange, to_guest);
        if (!reply->is_complete)
            return NULL;
        end_reply(exchange);
    }
    if (exchange->state == EXCHANGE_TUNNEL)
        websocket_pass(&exchange->websocket, mask_of(exchange), from_server, to_guest);
    else
        buffer_clear(from_server);
    return NULL;
}
