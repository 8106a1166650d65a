/* The two TLS handshakes of an inspected stream. */
#include "launch/gate/handshake.h"

/* What nginx answers when a client certificate is missing, unless it is made to answer 400. */
#define STATUS_CERTIFICATE_REQUIRED 496

bool handshake_unwrap(struct gate *gate, struct gate_stream *stream)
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
        tls_decrypt(inspection->session, &stream->from_guest, &inspection->requests)) {
        inspection->is_accepted |= inspection->requests.size > 0;
        return true;
    }
    if (tls_fault_is_protocol())
        streams_fail(gate, stream, "denied", "other-protocol", "the program offers no HTTP/1");
    else
        streams_fail(gate, stream, "failed", "guest-handshake", tls_fault());
    return false;
}

void handshake_hear_farewell(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;

    if (!inspection || !inspection->session || inspection->is_accepted || stream->guest_has_ended ||
        stream->has_ended || !handshake_unwrap(gate, stream) || inspection->is_accepted)
        return;

    struct gate_event event = stream_event(stream, "failed", "guest-handshake");
    event.detail = "the program hung up without a request";
    record_and_explain(&gate->plan, &event);
}

/* What a server says before TLS could have begun must never become part of a reply. */
static void watch_unasked_peer(struct gate *gate, struct gate_stream *stream)
{
    int first = peer_peek(&stream->peer);

    /* An HTTP server that gives up on an idle connection may answer 408 first. */
    if (first == PEER_END || first == 'H')
        peer_close(&stream->peer, false);
    else if (first != PEER_NOTHING)
        streams_fail(gate, stream, "denied", "other-protocol", "the server speaks first");
}

static void explain_failure(struct gate *gate, struct gate_stream *stream, const char *fault)
{
    const SSL *session = stream->peer.session;
    long verified = session ? SSL_get_verify_result(session) : X509_V_OK;

    if (verified != X509_V_OK)
        streams_fail(gate, stream, "denied", "server-not-trusted",
                     X509_verify_cert_error_string(verified));
    else if (tls_wants_certificate(session))
        streams_fail(gate, stream, "denied", "client-certificate", NULL);
    else if (tls_fault_is_protocol())
        streams_fail(gate, stream, "denied", "other-protocol", "the server offers no HTTP/1");
    else
        streams_fail(gate, stream, "failed", "server-handshake", fault);
}

bool handshake_clear_peer(struct gate *gate, struct gate_stream *stream)
{
    struct peer *peer = &stream->peer;
    const char *fault = NULL;

    if (stream->hello == HELLO_UNKNOWN && stream->guest_has_ended) {
        peer_close(peer, false);
    } else if (stream->hello == HELLO_UNKNOWN) {
        watch_unasked_peer(gate, stream);
        return false;
    }
    if (stream->hello == HELLO_ABSENT || peer->fd < 0)
        return true;
    if (!peer->session)
        peer->session = tls_connect(&gate->tls, peer->fd, &stream->destination.host);
    if (!peer->session)
        fault = tls_fault();
    else if (peer_shake_hands(peer, &fault))
        return true;
    if (fault)
        explain_failure(gate, stream, fault);
    return false;
}

/* In TLS 1.3 the refusal comes after the handshake, and some servers put it in their reply. */
void handshake_check_reply(struct gate *gate, struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;
    unsigned status = inspection->exchange.status;

    if (inspection->is_heard || !tls_wants_certificate(stream->peer.session))
        return;
    inspection->is_heard = status != 0;
    if (status == 0 && stream->peer.has_ended &&
        (stream->peer.is_broken || inspection->is_accepted) && !stream->guest_has_ended) {
        streams_fail(gate, stream, "denied", "client-certificate", NULL);
    } else if (status == HTTP_STATUS_BAD_REQUEST || status == HTTP_STATUS_UNAUTHORIZED ||
               status == HTTP_STATUS_FORBIDDEN || status == STATUS_CERTIFICATE_REQUIRED) {
        struct gate_event event = stream_event(stream, "failed", "client-certificate");
        record_and_explain(&gate->plan, &event);
    }
}
