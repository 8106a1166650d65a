/*
 * The caps on a stream: its grant's rate, the run's, and its destination's across the node. A rate
 * or a bandwidth delays; a count or a total refuses.
 */
#pragma once

#include "launch/gate/streams.h"

/*
 * Takes a place among the open connections, if need be from one that the guest has left. Otherwise
 * returns the rule that refuses it.
 */
MUST_USE const char *budget_admit(struct gate *gate, struct gate_stream *stream);

/*
 * Takes one connection or request from the rates, GRANT's too unless that is NULL. If one of them
 * is used up, this is false, and the stream gets a turn when it may try again.
 */
MUST_USE bool budget_take_turn(struct gate *gate, struct gate_stream *stream,
                               const struct grant *grant);

/*
 * For a DNS query whose name the guest has had a hand in. Those have the run's and the grant's rate
 * once more, so that they are no faster a way out than connections.
 */
MUST_USE bool budget_take_query(struct gate *gate, const struct grant *grant);

/* How many bytes may move now. With 0 the stream is woken later, or has been aborted. */
size_t budget_allow_bytes(struct gate *gate, struct gate_stream *stream);
void budget_charge_bytes(struct gate *gate, struct gate_stream *stream, size_t sent,
                         size_t received);
