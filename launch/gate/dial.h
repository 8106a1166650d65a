/*
 * Connects a stream that the rules have allowed: it waits for its rate, resolves the name, checks
 * each address, and connects to one that it checked, directly or through the host's proxy.
 */
#pragma once

#include "launch/gate/streams.h"

/* Aborts the stream at once if VERDICT, or a cap, refuses it. */
void dial_begin(struct gate *gate, struct gate_stream *stream,
                const struct destination *destination, const struct verdict *verdict);

/* When the peer is connected, or the stream aborted, stream->dial is NULL. */
void dial_advance(struct gate *gate, struct gate_stream *stream);

/* Makes FD the stream's peer, and watches it. The stream owns FD even if this fails. */
MUST_USE bool dial_attach(struct gate *gate, struct gate_stream *stream, int fd);
