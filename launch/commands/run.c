/* hutch-launch run: verifies an image, boots it, and behaves like the program inside. */
#include "launch/run/run.h"
#include "launch/run/usage.h"

static bool run(struct invocation *call, struct error *err)
{
    struct run_request request = run_request_of(call);

    if (option_given(call, "rebuild")) {
        error_set(err, ERROR_USAGE, "the launcher can't rebuild an image");
        return error_help(err, "use `hutch run --rebuild`");
    }
    call->status = run_image(call->arena, &request);
    return true;
}

const struct command launch_command_run = RUN_COMMAND(run);
