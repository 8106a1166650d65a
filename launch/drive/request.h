/* The request with which a call begins. */
#pragma once

#include "guest/executor/calls.h"
#include "launch/worker/frames.h"

void request_add_part(struct buffer *parts, enum call_part letter, const char *text);

/* Refuses a request that is too long for one frame. */
MUST_USE bool request_queue(struct wire *wire, enum call_frame verb, struct bytes parts,
                            struct error *err);
