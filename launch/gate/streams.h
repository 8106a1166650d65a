/* The table of streams: their frames, their queues and their ends. */
#pragma once

#include "launch/gate/gate.h"

struct gate_stream *streams_create(struct gate *gate, uint16_t number);

/* Closes the peer and tells the guest. The stream lives on, empty, until the guest agrees. */
void streams_close(struct gate *gate, struct gate_stream *stream, bool is_reset);

/* Resets the connection on both sides, in the same way. */
void streams_abort(struct gate *gate, struct gate_stream *stream);

/* Reports an event of that kind with DETAIL, which may be NULL, and aborts the stream. */
void streams_fail(struct gate *gate, struct gate_stream *stream, const char *name, const char *rule,
                  const char *detail);

/* Aborts those that use a grant which is no longer in force. */
void streams_close_lost(struct gate *gate);

/* Only at the end of a frame or a turn, when nothing points to the stream any more. */
void streams_forget_if_closed(struct gate *gate, struct gate_stream *stream);

/* Resets the peer and frees a stream of which the guest knows nothing. */
void streams_drop(struct gate *gate, struct gate_stream *stream);
void streams_drop_all(struct gate *gate);

/* Gives the stream a turn: soon, at that time, or when the link has room. */
void streams_wake(struct gate *gate, uint16_t number);
void streams_wake_at(struct gate *gate, struct gate_stream *stream, uint64_t time);
void streams_await_link(struct gate *gate, const struct gate_stream *stream);
void streams_wake_due(struct gate *gate);
void streams_wake_all(struct gate *gate);

/* The first of a queue that is not empty, or NULL if that stream has gone meanwhile. */
struct gate_stream *streams_pop(struct gate *gate, struct stream_queue *queue);

/* False if the frame breaks the link's rules. */
MUST_USE bool streams_hear_guest(struct gate *gate, const struct link_frame *frame);
void streams_hear_peer(struct gate *gate, uint16_t number, bool is_unusual);

bool streams_have_unsent(const struct gate *gate);
