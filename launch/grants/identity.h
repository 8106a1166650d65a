/* Signs a run's identities. Only the supervisor holds the host's key: the gate gets tokens. */
#pragma once

#include "base/digest.h"
#include "verify/plan.h"

struct identity_holder {
    const struct digest *image;
    const char *run; /* its id */
};

/* Puts a fresh JWT for GRANT in TOKEN, which is empty. */
MUST_USE bool identity_sign(const struct identity_holder *holder, const struct grant *grant,
                            struct buffer *token, struct error *err);
