/* A stream whose requests are read. */
#include "launch/gate/inspect.h"

#include "base/text.h"
#include "launch/gate/budget.h"
#include "launch/gate/explain.h"
#include "launch/gate/handshake.h"

void inspect_begin(struct gate *gate, struct gate_stream *stream, const struct grant *reader)
{
    stream->inspection = memory_resize(NULL, 1, sizeof(struct stream_inspection));
    *stream->inspection = (struct stream_inspection){
        .reader = reader,
        .amend_command = plan_needs_reading(&gate->plan, reader) ? NULL : gate->amend_command,
        .exchange.destination = stream->destination,
        .exchange.placeholders.secrets = &gate->secrets,
        .exchange.placeholders.here = rules_secrets_for(&gate->rules, &stream->destination),
    };
    exchange_start(&stream->inspection->exchange);
}

static struct gate_event request_event(const struct gate_stream *stream, const char *name,
                                       const struct verdict *verdict)
{
    const struct request_facts *facts = &stream->inspection->exchange.facts;
    struct gate_event event = stream_event(stream, name, verdict->rule);

    event.grant = verdict->grant ? verdict->grant : stream->grant;
    event.method = facts->method;
    event.path = facts->path ? buffer_text(&facts->path->normal) : NULL;
    return event;
}

/* Leaves the server, and tells the guest why in a reply of the gate's own. */
static void refuse(struct gate *gate, struct gate_stream *stream, const char *status,
                   struct verdict verdict)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stream_inspection *inspection = stream->inspection;
    struct gate_event event = request_event(stream, "denied", &verdict);

    if (text_equal(verdict.rule, "other-host") &&
        message_find(&inspection->exchange.request, "Host", &event.detail) != 1)
        event.detail = NULL;
    record_and_explain(&gate->plan, &event);
    buffer_printf(&text, "denied by hutch: %s [%s]", explain_rule(verdict.rule), verdict.rule);
    if (!exchange_refuse(&inspection->exchange, status, buffer_text(&text), &inspection->replies)) {
        streams_abort(gate, stream);
        return;
    }
    stream_end_dial(stream);
    peer_close(&stream->peer, true);
    buffer_clear(&stream->to_peer);
    buffer_clear(&stream->from_peer);
    streams_wake(gate, stream->number);
}

static void report_stray(struct gate *gate, struct gate_stream *stream)
{
    struct stray *stray = &stream->inspection->exchange.placeholders.stray;
    struct gate_event event = stream_event(stream, "unfilled", stray->rule);

    if (!stray->rule)
        return;
    event.grant = &gate->plan.grants.items[stray->secret];
    event.detail = text_equal(stray->rule, "secret-other-host") ? NULL : stray->name;
    record_and_explain(&gate->plan, &event);
    stray->rule = NULL;
}

/* Returns whether the request was admitted. */
static bool decide(struct gate *gate, struct gate_stream *stream)
{
    struct exchange *exchange = &stream->inspection->exchange;
    struct verdict verdict = rules_request(&gate->rules, &stream->destination, &exchange->facts);
    struct gate_event event = request_event(stream, "request", &verdict);

    if (verdict.is_allowed && !budget_take_turn(gate, stream, verdict.grant))
        return false;
    verdict = verdict.is_allowed ? rules_count(&gate->rules, verdict) : verdict;
    if (!verdict.is_allowed) {
        refuse(gate, stream, "403 Forbidden", verdict);
        return false;
    }
    /* A path may hold a token, as a webhook's does. It is kept only where the spec asks for
     * reading. */
    if (!plan_needs_reading(&gate->plan, stream->inspection->reader))
        event.path = NULL;
    event.secrets = exchange->facts.secrets;
    if (!record_event(&gate->plan, &event)) {
        streams_abort(gate, stream);
        return false;
    }
    stream->uses |= verdict.uses;
    gate->grants[gate_index_of(gate, verdict.grant)].requests++;
    exchange_admit(exchange, &verdict, &stream->to_peer);
    report_stray(gate, stream);
    return true;
}

void inspect_requests(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;
    struct exchange *exchange = &inspection->exchange;
    const char *refusal;

    if (stream->to_peer.size >= STREAM_PORTION)
        return;
    if (stream->from_guest.size > 0 && inspection->requests.size < STREAM_PORTION &&
        stream->to_guest.size < LINK_WINDOW && !handshake_unwrap(gate, stream))
        return;
    do
        refusal = exchange_send(exchange, &inspection->requests, &stream->to_peer);
    while (!refusal && exchange->state == EXCHANGE_DECIDING && decide(gate, stream));
    if (!refusal && !stream->has_closed && exchange->state != EXCHANGE_DECIDING &&
        exchange->state != EXCHANGE_REFUSED)
        report_stray(gate, stream);
    if (refusal)
        refuse(gate, stream,
               text_starts_with(refusal, "other-") ? "403 Forbidden" : "400 Bad Request",
               verdict_refuse(refusal, NULL));
    else if (!stream->has_closed && stream->from_guest.size > 0 && inspection->requests.size == 0 &&
             stream->to_guest.size < LINK_WINDOW)
        streams_wake(gate, stream->number);
}

/* No masked byte reaches the guest before the record of it is written. */
static void report_masking(struct gate *gate, struct gate_stream *stream)
{
    struct exchange *exchange = &stream->inspection->exchange;
    struct gate_event event = stream_event(stream, "masked", "secret-in-reply");
    AUTO_BUFFER struct buffer text = {0};

    event.secrets = exchange->masked;
    exchange->masked = 0;
    if (!record_event(&gate->plan, &event)) {
        streams_abort(gate, stream);
        return;
    }
    event.grant = &gate->plan.grants.items[__builtin_ctzll(event.secrets)];
    explain_event(&event, &text);
    record_notice(buffer_text(&text));
}

/*
 * A server that refuses a request without reading all of it ends with a reset. Its reason is then
 * worth more than the chance that a body with no length was cut short.
 */
static bool has_ended_well(const struct gate_stream *stream)
{
    const struct exchange *exchange = &stream->inspection->exchange;

    return stream->peer.has_ended && !stream->dial &&
           (!stream->peer.is_broken || exchange_is_settled(exchange) ||
            (exchange->has_reply_head && exchange->status >= HTTP_STATUS_BAD_REQUEST));
}

void inspect_replies(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;
    struct exchange *exchange = &inspection->exchange;
    const char *refusal = exchange_receive(exchange, &stream->from_peer, &inspection->replies);

    if (!refusal && has_ended_well(stream))
        exchange_receive_end(exchange, &inspection->replies);
    if (exchange->masked)
        report_masking(gate, stream);
    if (!stream->has_closed && refusal)
        refuse(gate, stream, "502 Bad Gateway", verdict_refuse(refusal, NULL));
    if (!stream->has_closed)
        handshake_check_reply(gate, stream);
    if (stream->has_closed)
        return;
    if (stream->peer.has_ended)
        buffer_clear(&stream->from_peer);
    if (inspection->session) {
        tls_encrypt(inspection->session, &inspection->replies, has_ended_well(stream),
                    &stream->to_guest);
    } else {
        buffer_append(&stream->to_guest, inspection->replies.data, inspection->replies.size);
        buffer_clear(&inspection->replies);
    }
}
