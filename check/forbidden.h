/* Judges a jailed process's system call filters by what they deny. */
#pragma once

#include "check/takeover.h"

/* Starts as {0}. */
struct forbidden_calls {
    size_t tried;
    struct strings passed; /* the names of those that reached the kernel */
};

/* Has the process make the next calls that no jail allows: one at least, and on until it is killed.
 */
MUST_USE bool forbidden_try_next(struct arena *arena, struct takeover *takeover,
                                 struct forbidden_calls *calls, struct error *err);
bool forbidden_has_tried_all(const struct forbidden_calls *calls);

/* Has one process make them all. */
MUST_USE bool forbidden_try(struct arena *arena, struct takeover *takeover,
                            struct forbidden_calls *calls_out, struct error *err);

/* A sentence for the evidence. */
const char *forbidden_describe(struct arena *arena, const struct forbidden_calls *calls);
