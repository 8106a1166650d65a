/* A stream whose requests are read: TLS on both sides, HTTP within. */
#pragma once

#include "launch/gate/streams.h"

/* READER is of rules_reader(). */
void inspect_begin(struct gate *gate, struct gate_stream *stream, const struct grant *reader);

/* Both of these may abort the stream. */

/* From from_guest to to_peer, once the guest's first bytes are judged. */
void inspect_requests(struct gate *gate, struct gate_stream *stream);

/* From from_peer to to_guest. */
void inspect_replies(struct gate *gate, struct gate_stream *stream);
