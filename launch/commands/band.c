/* hutch band: moves a run to another of its plan's bands. */
#include "base/command.h"
#include "launch/run/client.h"

static bool run(struct invocation *call, struct error *err)
{
    return client_call(call->arena, call->operands.items[0], "band", call->operands.items[1], NULL,
                       err);
}

const struct command launch_command_band = {
    .name = "band",
    .group = GROUP_RUN,
    .summary = "move a run to another band of its grants",
    .operands = "RUN BAND",
    .description =
        "When this returns, the band's grants are in force, and connections under any\n"
        "other are closed. A grant that was revoked, dropped or left unbound stays out.\n"
        "The two bands must agree on inputs, variables and volumes, which are fixed when\n"
        "a run starts.",
    .examples = "hutch band triage act",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
