/* hutch revoke: takes a grant from a run, for good. */
#include "base/command.h"
#include "launch/run/client.h"

static bool run(struct invocation *call, struct error *err)
{
    return client_call(call->arena, call->operands.items[0], "revoke", call->operands.items[1],
                       NULL, err);
}

const struct command launch_command_revoke = {
    .name = "revoke",
    .group = GROUP_RUN,
    .summary = "take a grant from a run, for good",
    .operands = "RUN GRANT",
    .description =
        "When this returns, the grant is out of force and its connections are closed. A\n"
        "revoked secret is no longer filled in, an identity no longer renewed, and an\n"
        "output not handed back. An input, a variable or a volume can't be revoked,\n"
        "since the guest already holds it.",
    .examples = "hutch revoke triage token",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
