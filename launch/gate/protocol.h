/*
 * What the supervisor and hutch-gate agree on. They come from one build, and check that they do.
 *
 * The gate's stdin is a JSON document with its whole setup. After that they exchange JSON objects
 * over a packet socket. The gate asks, and waits for {"ok":true} or {"ok":false}:
 *
 *     {"event":NAME, ...}   write this into the record
 *     {"notice":TEXT}       tell the operator
 *     {"renew":GRANT}       sign a fresh identity, which comes back as "token"
 *
 * The supervisor gives one instruction at a time, and serves the gate until {"done":true} or
 * {"error":TEXT,"help":TEXT}, after which the gate exits. Starting the gate counts as the first.
 *
 *     {"instruction":"permit","active":[GRANT...],"gone":[GRANT...]}
 *
 *     {"instruction":"attach"}
 *         Carries one descriptor: a stream socket that leads to the guest's relay. The gate does
 *         nothing for the guest before the first. A later one resets every connection and replaces
 *         the link; the CA, what is revoked and what is spent all stay.
 *
 *     {"instruction":"finish","linger":BOOL}
 *         The gate records its totals and exits. With "linger" it first lets the guest's last bytes
 *         out, for up to two seconds; without, it resets every connection.
 */
#pragma once

#include <string.h>

#include "base/text.h"
#include "verify/plan.h"

#define GATE_PROTOCOL 2

/* A family's struct spending and the listeners follow these; the setup has their numbers. */
enum { GATE_SUPERVISOR_FD = 3, GATE_SHARES_FD, GATE_FD_COUNT };
#define GATE_FD_LAST (GATE_FD_COUNT + PLAN_GRANTS_MAX)

/* Above the longest instruction (64 names) and the longest event (a name and a cut path). */
#define GATE_MESSAGE_MAX 16384

/* Servers commonly refuse header lines above 8 KiB. */
#define GATE_SECRET_MAX 8192

/* What the guest has in place of a secret. With its number, none is the start of another. */
static inline const char *gate_placeholder(struct arena *arena, const struct plan *plan,
                                           const struct grant *secret)
{
    return arena_printf(arena, "%shutch-secret-%02td-%s", secret->prefix ? secret->prefix : "",
                        secret - plan->grants.items, secret->name);
}

/* Whether the gate reads HTTP at one of a grant's destinations, though no field of it asks. */
static inline bool gate_reads_by_default(const struct grant *egress, const char *destination)
{
    const char *colon = strrchr(destination, ':');
    uint64_t number;

    return !egress->is_passthrough && colon && text_to_number(colon + 1, &number) &&
           (number == 80 || number == 443);
}

/* Whether the gate reads some of this plan's traffic, so that the guest must trust its CA. */
static inline bool gate_inspects(const struct plan *plan)
{
    LIST_EACH (grant, &plan->grants) {
        if (plan_needs_reading(plan, grant))
            return true;
        LIST_EACH (destination, &grant->destinations)
            if (gate_reads_by_default(grant, *destination))
                return true;
    }
    return false;
}
