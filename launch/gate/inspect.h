/*
 * A stream whose requests are read, for request rules or secrets: TLS on both sides, HTTP within.
 */
#pragma once

#include "launch/gate/streams.h"

void inspect_begin(struct gate *gate, struct gate_stream *stream);

/* Each of these may abort the stream. */

/* From from_guest to to_peer, once the guest's first bytes are judged. */
void inspect_requests(struct gate *gate, struct gate_stream *stream);

/* Whether bytes may pass on the connected peer: where the guest speaks TLS, once it is verified. */
MUST_USE bool inspect_clear_peer(struct gate *gate, struct gate_stream *stream);

/* From from_peer to to_guest. */
void inspect_replies(struct gate *gate, struct gate_stream *stream);
