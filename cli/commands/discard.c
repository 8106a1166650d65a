/* hutch discard: drops the changes that runs have left. */
#include "base/command.h"
#include "workspace/kept.h"

static bool run(struct invocation *call, struct error *err)
{
    LIST_EACH (name, &call->operands) {
        AUTO_KEPT_CHANGES struct kept_changes kept = KEPT_CHANGES_INIT;

        /* One whose summary is damaged has been found, and can go like any other. */
        if ((!kept_take(call->arena, *name, &kept, err) &&
             (!kept.files.label || err->kind != ERROR_INVALID)) ||
            !kept_remove(&kept, err))
            return false;
    }
    return true;
}

const struct command command_discard = {
    .name = "discard",
    .group = GROUP_RUN,
    .summary = "drop a guest's changes to its workspace",
    .operands = "RUN...",
    .description = "Removes the changes for good, and leaves the folder as it is.",
    .examples = "hutch discard fix",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
