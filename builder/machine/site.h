/*
 * How the launcher comes to boot one of hutch's own microVMs: it gets folders of its own, with a
 * key that is trusted nowhere else. The user's keys stay unread, and the system's policy binds it
 * as ever.
 */
#pragma once

#include "verify/key.h"
#include "verify/policy.h"

struct machine_site {
    const char *launcher;
    const char *const *environment; /* for the launcher; it holds no secret of the user's */
    const char *key;                /* the path of the secret one */
    const char *volumes;            /* the folder in which the launcher looks for those */
};

/* Carries over what POLICY says about the ways to run a guest. */
MUST_USE bool machine_site_open(struct arena *arena, const struct policy *policy,
                                struct machine_site *site_out, struct error *err);

/* Whether `hutch-launch doctor` finds nothing lacking there. */
bool machine_site_has_kvm(const struct machine_site *site);
