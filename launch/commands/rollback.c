/* hutch rollback: takes a run's guest back to a checkpoint. */
#include "base/command.h"
#include "launch/run/client.h"

static bool run(struct invocation *call, struct error *err)
{
    return client_call(call->arena, call->operands.items[0], "rollback", call->operands.items[1],
                       NULL, err);
}

const struct command launch_command_rollback = {
    .name = "rollback",
    .group = GROUP_RUN,
    .summary = "take a run back to a checkpoint",
    .operands = "RUN ID",
    .description =
        "Memory, scratch, pending outputs and volumes become as they were. Connections\n"
        "are reset, and time and entropy renewed. Revoked grants, spent budgets, stdin,\n"
        "stdout and the audit log go on from where they are. If the checkpoint is\n"
        "refused, the guest is left as it is.",
    .examples = "hutch rollback agent \"$id\"",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
