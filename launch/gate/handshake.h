/* The two TLS handshakes of an inspected stream, and what their failures say about the client. */
#pragma once

#include "launch/gate/streams.h"

/* From from_guest to the inspection's `requests`. False if that has aborted the stream. */
MUST_USE bool handshake_unwrap(struct gate *gate, struct gate_stream *stream);

/* For the guest's last frame. A program that has sent no request may have refused the gate's key.
 */
void handshake_hear_farewell(struct gate *gate, struct gate_stream *stream);

/*
 * Whether bytes may pass on the connected peer: where the guest speaks TLS, once it is verified.
 * It may abort the stream.
 */
MUST_USE bool handshake_clear_peer(struct gate *gate, struct gate_stream *stream);

/* Reports a server that turns the gate away for want of a certificate. It may abort the stream. */
void handshake_check_reply(struct gate *gate, struct gate_stream *stream);
