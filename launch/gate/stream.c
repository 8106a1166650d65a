/* One stream's state. */
#include "launch/gate/stream.h"

#include <stdlib.h>

void stream_end_dial(struct gate_stream *stream)
{
    if (stream->dial)
        message_free(&stream->dial->proxy_reply);
    free(stream->dial);
    stream->dial = NULL;
}

static void end_inspection(struct gate_stream *stream)
{
    struct stream_inspection *inspection = stream->inspection;

    if (!inspection)
        return;
    SSL_free(inspection->session);
    buffer_free(&inspection->requests);
    buffer_free(&inspection->replies);
    exchange_free(&inspection->exchange);
    free(inspection);
    stream->inspection = NULL;
}

void stream_release(struct gate_stream *stream, bool is_reset)
{
    stream_end_dial(stream);
    end_inspection(stream);
    peer_close(&stream->peer, is_reset);
    buffer_free(&stream->from_guest);
    buffer_free(&stream->to_peer);
    buffer_free(&stream->from_peer);
    buffer_free(&stream->to_guest);
    stream->has_closed = true;
}

bool stream_has_unsent(const struct gate_stream *stream)
{
    const struct stream_inspection *inspection = stream->inspection;
    bool holds_request = inspection && (inspection->requests.size > 0 ||
                                        inspection->exchange.state == EXCHANGE_DECIDING);

    /* An attempt to connect that has failed leaves the peer shut, until the next. */
    return (stream->dial || !stream->peer.is_shut) &&
           (stream->from_guest.size + stream->to_peer.size > 0 || holds_request);
}

struct gate_event stream_event(const struct gate_stream *stream, const char *name, const char *rule)
{
    const struct stream_inspection *inspection = stream->inspection;

    return (struct gate_event){.name = name,
                               .grant = stream->grant,
                               .rule = rule,
                               .host = stream->destination.host.s,
                               .port = stream->destination.port,
                               .reader = inspection ? inspection->reader : NULL,
                               .amend_command = inspection ? inspection->amend_command : NULL};
}
