/* One run, from its flags to its result. */
#include "launch/run/run.h"

#include <stdio.h>

#include "base/clock.h"

static struct run begin(struct arena *arena, const struct run_request *request)
{
    return (struct run){
        .arena = arena,
        .request = request,
        .marks[MARK_BEGUN] = clock_microseconds(),
        .verified = VERIFIED_IMAGE_INIT,
        .monitor = MONITOR_INIT(NULL),
        .worker.fd = -1,
        .gate = GATE_CLIENT_INIT,
        .family = FAMILY_INIT,
        .control.listener = -1,
        .calls.listener = -1,
        .deadlines = {LIMIT_NONE, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE},
        .signal_fd = -1,
        .suspend_fd = -1,
        .task_fd = -1,
    };
}

/* The conclusion has let go of all that another process could be waiting for. */
static void release(struct run *run)
{
    monitor_close(&run->monitor);
    host_close(&run->host);
    verified_image_close(&run->verified);
    hold_release(&run->image_blobs);
    arena_free(&run->kept_arena);
    fd_close(&run->signal_fd);
    fd_close(&run->suspend_fd);
    arena_free(&run->data.arena);
    gate_secrets_wipe(&run->secrets);
    sodium_memzero(&run->checkpoints, sizeof run->checkpoints);
}

int run_supervise(struct arena *arena, const struct run_request *request,
                  const struct detached *detached)
{
    struct run run = begin(arena, request);
    struct error err = {0};

    run.detached = *detached;
    run.layers = (struct layer_store){&run.checkpoints, &run.policy, .ceilings = &run.ceilings};
    if (run_prepare(&run, &err))
        run_serve(&run);
    else
        run_end(&run, (struct ending){ENDING_REFUSED, RUN_STATUS_FAILED, NULL, err});

    int status = run_conclude(&run);
    release(&run);
    return status;
}

static bool detach(struct arena *arena, const struct run_request *request, int *status_out,
                   struct error *err)
{
    struct detached detached = {0};
    struct detaching detaching;
    struct detach_outcome outcome;

    if (request->wants_terminal)
        return error_set(err, ERROR_USAGE, "a run that is detached has no terminal for --tty");
    if (!detach_begin(arena, &detached, &detaching, err))
        return false;
    if (detached.path) {
        *status_out = run_supervise(arena, request, &detached);
        return true;
    }
    if (!detach_await(arena, &detaching, &outcome, err))
        return false;
    fputs(outcome.said, stderr);
    if (outcome.id)
        puts(outcome.id);
    *status_out = outcome.status;
    return true;
}

int run_image(struct arena *arena, const struct run_request *request)
{
    int status = RUN_STATUS_FAILED;
    struct error err;

    if (!request->detaches)
        return run_supervise(arena, request, &(struct detached){0});
    if (!detach(arena, request, &status, &err))
        error_print(&err);
    return status;
}

int run_refuse(struct arena *arena, const struct run_request *request, const struct digest *image,
               const struct error *why)
{
    struct run run = begin(arena, request);
    struct error err;

    run.ending = (struct ending){ENDING_REFUSED, RUN_STATUS_FAILED, NULL, *why};
    run.has_digest = image != NULL;
    if (image)
        run.verified.image.digest = *image;
    if (!result_open(&run, &err) || !run_folder_create(arena, request->name, &run.folder, &err) ||
        !audit_open(run.folder.label, run.folder.name, &run.audit, &err))
        error_print(&err);
    return run_conclude(&run);
}
