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
    buffer_free(&exchange->placeholders.body);
    buffer_free(&exchange->body.window);
    buffer_free(&exchange->websocket.payloads.window);
}

/* A server may have been given any secret by another, so replies are masked for all. */
static const struct mask *mask_of(const struct exchange *exchange)
{
    return &exchange->placeholders.secrets->mask;
}

static bool is_masked(const struct exchange *exchange)
{
    return mask_of(exchange)->forms.count > 0;
}

/* HTTP/1.0 needs none, and the gate then names the granted one. */
static bool names_granted_host(const struct exchange *exchange)
{
    struct destination named;
    const char *value;
    size_t count = message_find(&exchange->request, "Host", &value);

    if (count == 0)
        return exchange->request.parser.http_minor == 0;
    return count == 1 && destination_parse(bytes_of_text(value), &named) &&
           text_equal(named.host.s, exchange->destination.host.s) &&
           (named.port == 0 || named.port == exchange->destination.port);
}

static bool is_forwarded(const struct exchange *exchange, const char *name)
{
    return !field_is_one_of(name, framing_fields) && !field_is_one_of(name, connection_fields) &&
           !(is_masked(exchange) && field_is_one_of(name, coding_fields));
}

/* Clients offer h2c and TLS in passing, and go on without them. */
static bool is_known_upgrade(const char *protocol)
{
    return !*protocol || strcasecmp(protocol, "websocket") == 0 ||
           text_starts_with(protocol, "h2") || text_starts_with(protocol, "TLS/");
}

/* A path that has no normal form matches no rule, and passes where there are none. */
static void read_path(struct path *path, const char *target)
{
    struct bytes text = {target, strcspn(target, "?")};

    if (!path_parse(text, path)) {
        buffer_append(&path->normal, text.data, text.size);
        path->is_ambiguous = true;
    }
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
        (target[0] != '/' && !text_equal(target, "*")))
        return "malformed-request";
    read_path(&exchange->path, target);
    exchange->facts = (struct request_facts){
        .method = llhttp_method_name(method),
        .path = &exchange->path,
        .is_encrypted = exchange->is_encrypted,
        .may_hide_another = has_body && (method == HTTP_GET || method == HTTP_HEAD),
    };
    placeholders_read_target(&exchange->placeholders, target);
    for (struct message_field field = {0}; message_next_field(request, &field);) {
        exchange->facts.may_hide_another |= field_is_one_of(field.name, override_fields);
        if (is_forwarded(exchange, field.name))
            placeholders_read_field(&exchange->placeholders, field.name, field.value);
    }
    exchange->facts.secrets = exchange->placeholders.filled;
    exchange->facts.wants_websocket = message_find(request, "Upgrade", &upgrade) == 1 &&
                                      method == HTTP_GET && !has_body &&
                                      strcasecmp(upgrade, "websocket") == 0;
    if (!names_granted_host(exchange))
        return "other-host";
    return is_known_upgrade(upgrade) ? NULL : "other-protocol";
}

/* A path that a rule has judged is sent in its normal form. Any other may be signed as it is. */
static void write_request_line(const struct exchange *exchange, const struct verdict *verdict,
                               struct buffer *to_server)
{
    const char *target = buffer_text(&exchange->request.line);
    const char *query = strchrnul(target, '?');
    struct bytes path = verdict->has_judged_path ? buffer_bytes(&exchange->path.normal)
                                                 : (struct bytes){target, (size_t)(query - target)};

    buffer_printf(to_server, "%s %.*s", exchange->facts.method, (int)path.size, path.data);
    secrets_fill_query(exchange->placeholders.secrets, exchange->facts.secrets, query, to_server);
    buffer_printf(to_server, " HTTP/1.%u\r\n", exchange->request.parser.http_minor);
}

void exchange_admit(struct exchange *exchange, const struct verdict *verdict,
                    struct buffer *to_server)
{
    const struct message *request = &exchange->request;
    const struct secrets *secrets = exchange->placeholders.secrets;
    const char *host;

    write_request_line(exchange, verdict, to_server);
    if (message_find(request, "Host", &host) == 0)
        host = exchange->destination.host.s;
    buffer_printf(to_server, "Host: %s\r\n", host);
    for (struct message_field field = {0}; message_next_field(request, &field);) {
        if (!is_forwarded(exchange, field.name))
            continue;
        buffer_printf(to_server, "%s: ", field.name);
        secrets_fill_field(secrets, secrets_for_field(secrets, exchange->facts.secrets, field.name),
                           field.value, to_server);
        buffer_append_text(to_server, "\r\n");
    }
    if (is_masked(exchange))
        buffer_append_text(to_server, "Accept-Encoding: identity\r\n");
    if (exchange->facts.wants_websocket)
        buffer_append_text(to_server, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (request->keeps_alive != (request->parser.http_minor == 1))
        buffer_printf(to_server, "Connection: %s\r\n",
                      request->keeps_alive ? "keep-alive" : "close");
    message_write_framing(request, to_server);
    exchange->reply.expects_no_body = request->parser.method == HTTP_HEAD;
    exchange->is_answered = false;
    exchange->state = EXCHANGE_SENDING;
}

bool exchange_is_settled(const struct exchange *exchange)
{
    return exchange->is_answered && !exchange->has_reply_head;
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
        placeholders_read_body(&exchange->placeholders, buffer_bytes(&request->body));
        message_write_body(request, buffer_bytes(&request->body), to_server);
        buffer_clear(&request->body);
        exchange->state = request->is_complete ? EXCHANGE_WAITING : EXCHANGE_SENDING;
    }
    if (exchange->state == EXCHANGE_WAITING && exchange->is_answered) {
        message_start(request, HTTP_REQUEST);
        exchange->facts = (struct request_facts){0};
        exchange->state = EXCHANGE_READING;
    }
    if (exchange->state == EXCHANGE_READING) {
        if (!message_read(request, from_guest))
            return request->parser.method == HTTP_PRI ? "other-protocol" : "malformed-request";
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

static const char *examine_reply(const struct exchange *exchange)
{
    const struct message *reply = &exchange->reply;
    bool switches = reply->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;

    if (switches && !(exchange->facts.wants_websocket && exchange->state == EXCHANGE_WAITING))
        return "malformed-reply";
    for (struct message_field field = {0};
         is_masked(exchange) && message_next_field(reply, &field);) {
        if (strcasecmp(field.name, "Sec-WebSocket-Extensions") == 0 ||
            (strcasecmp(field.name, "Content-Encoding") == 0 && !reply->expects_no_body &&
             *field.value && strcasecmp(field.value, "identity") != 0))
            return "compressed-reply";
    }
    return NULL;
}

static void write_reply_head(struct exchange *exchange, struct buffer *to_guest)
{
    const struct message *reply = &exchange->reply;
    AUTO_BUFFER struct buffer head = {0};
    const char *type;

    message_find(reply, "Content-Type", &type);
    exchange->boundaries = boundaries_start(type);
    exchange->status = reply->parser.status_code;
    buffer_printf(&head, "%s\r\n", buffer_text(&reply->line));
    for (struct message_field field = {0}; message_next_field(reply, &field);)
        if (!field_is_one_of(field.name, framing_fields))
            buffer_printf(&head, "%s: %s\r\n", field.name, field.value);
    exchange->masked |= mask_apply(mask_of(exchange), &head);
    buffer_printf(to_guest, "HTTP/1.%u %03u %s", reply->parser.http_minor,
                  reply->parser.status_code, buffer_text(&head));
    message_write_framing(reply, to_guest);
}

static void write_reply_body(struct exchange *exchange, struct buffer *to_guest)
{
    struct message *reply = &exchange->reply;
    struct bytes piece = buffer_bytes(&reply->body);
    AUTO_BUFFER struct buffer masked = {0};

    if (is_masked(exchange) && (piece.size > 0 || reply->is_complete)) {
        size_t unmarked = reply->is_complete ? 0 : boundaries_advance(&exchange->boundaries, piece);
        exchange->masked |= mask_feed(mask_of(exchange), &exchange->body, piece, unmarked, &masked);
        piece = buffer_bytes(&masked);
    }
    message_write_body(reply, piece, to_guest);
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

const char *exchange_receive(struct exchange *exchange, struct buffer *from_server,
                             struct buffer *to_guest)
{
    struct message *reply = &exchange->reply;

    while (exchange->state != EXCHANGE_TUNNEL && exchange->state != EXCHANGE_REFUSED) {
        if (!message_read(reply, from_server))
            return "malformed-reply";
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
        exchange->masked |=
            websocket_pass(&exchange->websocket, mask_of(exchange), from_server, to_guest);
    else
        buffer_clear(from_server);
    return NULL;
}

void exchange_receive_end(struct exchange *exchange, struct buffer *to_guest)
{
    message_read_end(&exchange->reply);
    if (exchange->reply.is_complete && exchange->state != EXCHANGE_REFUSED) {
        write_reply_body(exchange, to_guest);
        end_reply(exchange);
    }
}
