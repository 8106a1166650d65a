/* Peers that stop reading, which must not keep a run from ending. docs/link.md has the rules. */
#pragma once

#include "launch/gate/streams.h"

/* For a turn that moved nothing. It may abort the stream, or widen the guest's window. */
void stall_check(struct gate *gate, struct gate_stream *stream);
