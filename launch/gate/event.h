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

    /* For the operator alone. */
    const struct grant *reader; /* the grant for which the gate reads this connection */
    const char *amend_command;  /* NULL if that grant can't have passthrough */
};
