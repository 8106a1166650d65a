/* A stream whose requests are read. */
#include "launch/gate/inspect.h"

#include "base/text.h"
#include "launch/gate/budget.h"
#include "launch/gate/explain.h"

void inspect_begin(struct gate *gate, struct gate_stream *stream)
{
    stream->inspection = memory_resize(NULL, 1, sizeof(struct stream_inspection));
    *stream->inspection = (struct stream_inspection){
        .exchange.destination = stream->destination,
        .exchange.secrets = &gate->secrets,
        .exchange.secrets_here = rules_secrets_for(&gate->rules, &stream->destination),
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

/* Returns whether the request was admitted. */
static bool decide(struct gate *gate, struct gate_stream *stream)
{
    struct exchange *exchange = &stream->inspection->exchange;
    struct verdict verdict = rules_request(&gate->rules, &stream->destination, &exchange->facts);
    struct gate_event event = request_event(stream, "request", &verdict);

    if (!verdict.is_allowed) {
        refuse(gate, stream, "403 Forbidden", verdict);
        return false;
    }
    if (!budget_take_turn(gate, stream, verdict.grant))
        return false;
    event.secrets = exchange->facts.secrets;
    if (!record_event(&gate->plan, &event)) {
        streams_abort(gate, stream);
        return false;
    }
    stream->uses |= verdict.uses;
    gate->grants[gate_index_of(gate, verdict.grant)].requests++;
    exchange_admit(exchange, &stream->to_peer);
    return true;
}

static bool unwrap(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;

    if (stream->hello != HELLO_ALLOWED) {
        buffer_append(&inspection->requests, stream->from_guest.data, stream->from_guest.size);
        buffer_clear(&stream->from_guest);
        return true;
    }
    if (!inspection->session)
        inspection->session = tls_accept(&gate->tls, &stream->destination.host);
    inspection->exchange.is_encrypted = true;
    if (inspection->session &&
        tls_decrypt(inspection->session, &stream->from_guest, &inspection->requests))
        return true;
    streams_fail(gate, stream, "failed", "guest-handshake", tls_fault());
    return false;
}

void inspect_requests(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;
    struct exchange *exchange = &inspection->exchange;
    const char *refusal;

    if (stream->to_peer.size >= STREAM_PORTION)
        return;
    if (stream->from_guest.size > 0 && inspection->requests.size < STREAM_PORTION &&
        stream->to_guest.size < LINK_WINDOW && !unwrap(gate, stream))
        return;
    do
        refusal = exchange_send(exchange, &inspection->requests, &stream->to_peer);
    while (!refusal && exchange->state == EXCHANGE_DECIDING && decide(gate, stream));
    if (refusal)
        refuse(gate, stream,
               text_equal(refusal, "other-host") ? "403 Forbidden" : "400 Bad Request",
               verdict_refuse(refusal, NULL));
    else if (!stream->has_closed && stream->from_guest.size > 0 && inspection->requests.size == 0 &&
             stream->to_guest.size < LINK_WINDOW)
        streams_wake(gate, stream->number);
}

bool inspect_clear_peer(struct gate *gate, struct gate_stream *stream)
{
    struct peer *peer = &stream->peer;
    const char *fault = NULL;

    if (stream->hello == HELLO_UNKNOWN)
        return stream->guest_has_ended;
    if (stream->hello == HELLO_ABSENT || peer->fd < 0)
        return true;
    if (!peer->session)
        peer->session = tls_connect(&gate->tls, peer->fd, &stream->destination.host);
    if (!peer->session)
        fault = tls_fault();
    else if (peer_shake_hands(peer, &fault))
        return true;

    long verified = peer->session ? SSL_get_verify_result(peer->session) : X509_V_OK;
    if (fault && verified != X509_V_OK)
        streams_fail(gate, stream, "denied", "server-not-trusted",
                     X509_verify_cert_error_string(verified));
    else if (fault)
        streams_fail(gate, stream, "failed", "unreachable", fault);
    return false;
}

void inspect_replies(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;
    bool has_ended = stream->peer.has_ended && !stream->peer.is_broken && !stream->dial;
    const char *refusal = exchange_receive(&inspection->exchange, &stream->from_peer, has_ended,
                                           &inspection->replies);

    if (refusal)
        refuse(gate, stream, "502 Bad Gateway", verdict_refuse(refusal, NULL));
    if (stream->has_closed)
        return;
    if (stream->peer.has_ended)
        buffer_clear(&stream->from_peer);
    if (inspection->session) {
        tls_encrypt(inspection->session, &inspection->replies, has_ended || refusal,
                    &stream->to_guest);
    } else {
        buffer_append(&stream->to_guest, inspection->replies.data, inspection->replies.size);
        buffer_clear(&inspection->replies);
    }
}
