/* One run, from its flags to its result. */
#include "launch/run/run.h"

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
    arena_free(&run->cgroup_arena);
    fd_close(&run->signal_fd);
    fd_close(&run->suspend_fd);
    arena_free(&run->data.arena);
    sodium_memzero(&run->checkpoints, sizeof run->checkpoints);
}

/* False in the caller's process, and after a failure. */
static bool detach(struct run *run, int *status_out)
{
    struct error err;

    if (run->request->wants_terminal)
        error_record(&err, ERROR_USAGE, "a run that is detached has no terminal for --tty");
    else if (detach_begin(run->arena, &run->detached, status_out, &err))
        return run->detached.path != NULL;
    error_print(&err);
    *status_out = RUN_STATUS_FAILED;
    return false;
}

int run_image(struct arena *arena, const struct run_request *request)
{
    struct run run = begin(arena, request);
    struct error err = {0};
    int status = RUN_STATUS_FAILED;

    if (request->detaches && !detach(&run, &status))
        return status;
    if (run_prepare(&run, &err))
        run_serve(&run);
    else
        run_end(&run, (struct ending){ENDING_REFUSED, RUN_STATUS_FAILED, NULL, err});
    status = run_conclude(&run);
    release(&run);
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
