/* The half of jail_start() that runs in the new namespaces. */
#pragma once

#include "launch/confine/jail.h"

/*
 * The jail's user and group, as seen from inside. A program that closes its own jail needs the
 * capabilities that exec gives to 0, and no other program may get them.
 */
static inline unsigned jail_inner_id(const struct jail_plan *plan)
{
    return plan->rights.calls.count ? 1 : 0;
}

/*
 * Waits for one byte on CHANNEL, which says that the ids are mapped, builds the jail and execs.
 * Returns only on failure.
 */
MUST_USE bool jail_enter(const struct jail_plan *plan, const struct jail_command *command,
                         int channel, struct error *err);
