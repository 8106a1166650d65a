/* hutch resume: starts a new run from a kept checkpoint, with the flags that it fixes. */
#include <fcntl.h>
#include <sys/file.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/run/inherit.h"
#include "launch/run/usage.h"
#include "launch/snapshot/keep.h"

/* Limits are at most the checkpoint's, unless given anew. Grace and forks are the image's. */
static void inherit_limits(struct arena *arena, const struct limits *limits,
                           struct launch_flags *flags)
{
    struct inherited_limits *most = arena_new(arena, struct inherited_limits);

    *most = (struct inherited_limits){*limits, .grace_ms = LIMIT_NONE, .forks = LIMIT_NONE};
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (inherit_is_named(&flags->limits, limit_fields[i].name))
            most->limits.value[i] = LIMIT_NONE;
    flags->inherited = most;
}

static bool complete(struct arena *arena, struct run_request *request, struct error *err)
{
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    const struct checkpoint_note *note = &checkpoint.note;

    if (!checkpoint_open(arena, request->from, NULL, &checkpoint, err))
        return false;
    request->image = request->image ? request->image : keep_find_image(arena, request->from);
    request->image = request->image ? request->image : note->image_path;
    if (!request->image || !folder_exists(request->image))
        return error_set(err, ERROR_MISSING, "the checkpoint's image, %s, is not at %s",
                         digest_text(&note->image).s,
                         text_printable(request->image ? request->image : "its path").s) ||
               error_help(err, "name its folder with --image");

    /* While this lock lasts, which is to the run's end, `gc` leaves an unpacked archive alone. */
    flock(open(request->image, O_RDONLY | O_DIRECTORY | O_CLOEXEC), LOCK_SH | LOCK_NB);
    inherit_limits(arena, &note->limits, &request->flags);
    return inherit_note(arena, note, "checkpoint", request, err);
}

static bool run(struct invocation *call, struct error *err)
{
    struct run_request request = run_request_of(call);

    request.from = call->operands.items[0];
    request.image = option_value(call, "image");
    call->status = complete(call->arena, &request, err)
                       ? run_image(call->arena, &request)
                       : run_refuse(call->arena, &request, NULL, err);
    return true;
}

const struct command launch_command_resume = {
    .name = "resume",
    .group = GROUP_RUN,
    .summary = "start a new run from a kept checkpoint",
    .operands = "ID",
    .description =
        "Verifies the image again, and goes on from the checkpoint as `run` would, with a\n"
        "new identity and audit log. Secrets, outputs and listeners are bound anew. Inputs\n"
        "and variables stay the checkpoint's. In place of a volume that has changed, the\n"
        "run gets a new one with the checkpoint's content, whose name is printed.",
    .examples = "hutch resume \"$id\" --bind token=env:API_TOKEN --bind report=./out",
    .options =
        (const struct command_option[]){
            {"bind", "GRANT=VALUE", "give a secret, an output or a listener its value", 0, true},
            {"bind-from", "GRANT=SOURCE", "take a secret from env:NAME or file:PATH", 0, true},
            {"without", "GRANT", "go on without this grant", 0, true},
            {"band", "BAND", "go on with this band of grants, not the checkpoint's", 0, false},
            {"limit", "KEY=VALUE", "set time, grace, output, io or forks anew, within the image's",
             0, true},
            {"name", "RUN", "the name for ps, stop, revoke and audit", 0, false},
            {"note", "TEXT", "add a remark to the audit log", 0, true},
            {"tty", NULL, "insist that the application has a terminal", 't', false},
            {"detach", NULL, "print the run's id once it has started, and return", 'd', false},
            {"overwrite", NULL, "let outputs replace existing files", 0, false},
            {"result", "FILE", "write how the run ended, and what it used, as JSON", 0, false},
            OPTION_MONITOR("insist that this monitor made the checkpoint"),
            {"emulate", NULL, "needed if the checkpoint's run had it", 0, false},
            {"digest", "DIGEST", "refuse any image but the one with this digest", 0, false},
            {"image", "IMAGE", "use this copy of the image, such as one with more signatures", 0,
             false},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
