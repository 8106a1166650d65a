/* Moves one stream's bytes, both ways, as far as credit, caps and sockets allow. */
#pragma once

#include "launch/gate/streams.h"

/* One turn. It may abort the stream, and asks for another turn if there is more to do. */
void flow_advance(struct gate *gate, struct gate_stream *stream);
