/* One run, from its flags to its result, and the order in which its parts are let go. */
#include "launch/run/run.h"

#include <signal.h>

#include "base/clock.h"

/* The monitor goes first, and the folder, which owns its cgroups, last. */
static void release(struct run *run)
{
    monitor_close(&run->monitor);
    network_stop(&run->network);
    session_free(&run->session);
    wire_free(&run->setup);
    data_close(&run->data);
    verified_image_close(&run->verified);
    fd_close(&run->state_fd);
    fd_close(&run->control_fd);
    fd_close(&run->signal_fd);
    draft_discard(&run->result);
    audit_close(&run->audit);
    ceilings_release(&run->ceilings);
    run_folder_remove(&run->folder);
}

int run_image(struct arena *arena, const struct run_request *request)
{
    struct run run = {
        .arena = arena,
        .request = request,
        .marks[MARK_BEGUN] = clock_microseconds(),
        .verified = VERIFIED_IMAGE_INIT,
        .monitor = MONITOR_INIT,
        .state_fd = -1,
        .control_fd = -1,
        .signal_fd = -1,
    };
    struct error err = {0};

    signal(SIGPIPE, SIG_IGN);
    randombytes_buf(&run.secret, sizeof run.secret);
    if (run_prepare(&run, &err))
        run_serve(&run);
    else
        run.ending = (struct ending){ENDING_REFUSED, RUN_STATUS_FAILED, NULL, err};
    jail_end(&run.monitor.jailed);
    run_conclude(&run);
    release(&run);
    return run.ending.status;
}
