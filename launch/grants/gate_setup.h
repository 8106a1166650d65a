/* Starts the gate with the plan, the policy, the secrets and the listeners of one run. */
#pragma once

#include "launch/grants/gate_client.h"
#include "launch/grants/gate_secrets.h"
#include "verify/image.h"

/* Whether the plan has network grants, and so its guest has a relay. */
bool gate_is_needed(const struct plan *plan);

/* Adds what the guest's environment gains, as "NAME=value": placeholders, and the CA's path. */
void gate_add_variables(struct arena *arena, const struct permit *permit,
                        struct strings *variables);

struct gate_launch {
    const struct policy *policy;
    const struct gate_secrets *secrets;
    const struct host *host;
    const struct jail_facts *facts;
    const struct cgroup *cgroup;
    int spending; /* the file that its family shares, or -1 */
};

/* The gate then has GATE_STARTS pending. If it fails that, it is closed, and has a `refusal`. */
MUST_USE bool gate_start(struct arena *arena, const struct gate_launch *launch,
                         struct gate_client *gate, struct error *err);
