/* Asks systemd for a delegated scope. */
#include "launch/confine/cgroup_scope.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/confine/login.h"

#define SYSTEMD \
    "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"

/* As long as the bus itself waits for an answer. */
#define JOB_SECONDS 25

struct scope_job {
    char unit[32];
    bool has_ended, is_done;
};

static int hear_of_job(sd_bus_message *signal, void *context, sd_bus_error *unused)
{
    struct scope_job *job = context;
    const char *unit = NULL;
    const char *result = NULL;

    (void)unused;
    if (sd_bus_message_read(signal, "uoss", NULL, NULL, &unit, &result) > 0 &&
        text_equal(unit, job->unit)) {
        job->has_ended = true;
        job->is_done = text_equal(result, "done");
    }
    return 0;
}

/* systemd answers once it has queued the job, and moves the process when it gets to that. */
bool cgroup_enter_scope(struct error *err)
{
    AUTO_BUS sd_bus *bus = NULL;
    CLEANUP(sd_bus_error_free) sd_bus_error refusal = SD_BUS_ERROR_NULL;
    struct scope_job job = {0};

    snprintf(job.unit, sizeof job.unit, "hutch-%d.scope", getpid());
    if (!login_open_manager(&bus, err))
        return false;

    bool is_queued =
        sd_bus_match_signal_async(bus, NULL, SYSTEMD, "JobRemoved", hear_of_job, NULL, &job) >= 0 &&
        sd_bus_call_method(bus, SYSTEMD, "StartTransientUnit", &refusal, NULL, "ssa(sv)a(sa(sv))",
                           job.unit, "fail", 3, "PIDs", "au", 1, (uint32_t)getpid(), "Delegate",
                           "b", 1, "CollectMode", "s", "inactive-or-failed", 0) >= 0;
    for (unsigned seconds = 0; is_queued && !job.has_ended && seconds < JOB_SECONDS;) {
        int progress = sd_bus_process(bus, NULL);
        if (progress < 0)
            break;
        seconds += progress == 0 && sd_bus_wait(bus, 1000000) <= 0;
    }
    return job.is_done ||
           error_set(err, ERROR_FAILED, "systemd did not start %s%s%s", job.unit,
                     refusal.message ? ": " : "", refusal.message ? refusal.message : "") ||
           error_help(err, "its journal says why");
}
