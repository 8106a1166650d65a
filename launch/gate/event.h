/* Something that the gate did or refused. */
#pragma once

#include "verify/plan.h"

/* Members that are NULL or 0 are left out of the record. */
struct gate_event {
    const char *name;
    const struct grant *grant;
    const char *rule;
    const char *host;
    uint16_t port;
    const char *address;
    const char *method, *path;
    uint64_t secrets;   /* a set of grants */
    const char *detail; /* what went wrong, in words */
};
