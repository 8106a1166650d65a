/* Judges a jailed process's system call filters by what they deny. */
#pragma once

#include "check/takeover.h"

struct forbidden_calls {
    size_t tried;
    struct strings passed; /* the names of those that reached the kernel */
};

/* Has the process make calls that no jail allows. A filter may kill it for the last one. */
MUST_USE bool forbidden_try(struct arena *arena, struct takeover *takeover,
                            struct forbidden_calls *calls_out, struct error *err);

/* A sentence for the evidence. */
const char *forbidden_describe(struct arena *arena, const struct forbidden_calls *calls);
