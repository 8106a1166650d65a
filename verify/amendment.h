/*
 * What a policy says of one grant of one image, for an image that can't be built again to say it:
 *
 *     sha256:DIGEST GRANT passthrough
 *     sha256:DIGEST GRANT include PATH
 */
#pragma once

#include "base/digest.h"
#include "verify/plan.h"

struct amendment {
    const char *text;
    struct digest image;
    const char *grant;
    const char *included; /* NULL for passthrough */
};

MUST_USE bool amendment_parse(struct arena *arena, const char *text,
                              struct amendment *amendment_out, struct error *err);

/* Fails if the spec could not have said that either. */
MUST_USE bool amendment_apply(struct arena *arena, const struct amendment *amendment,
                              struct plan *plan, struct error *err);
