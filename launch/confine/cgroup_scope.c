/* Asks systemd for a delegated scope. */
#include "launch/confine/cgroup_scope.h"

#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "launch/confine/login.h"

#define SYSTEMD \
    "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"

/* As long as the bus itself waits for an answer. */
#define JOB_SECONDS 25

struct scope_job {
    const char *unit;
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
static bool start_scope(const char *unit, const char *slice, pid_t pid, bool gets_all,
                        struct error *err)
{
    AUTO_BUS sd_bus *bus = NULL;
    CLEANUP(sd_bus_error_free) sd_bus_error refusal = SD_BUS_ERROR_NULL;
    struct scope_job job = {.unit = unit};

    if (!login_open_manager(&bus, err))
        return false;

    bool is_queued =
        sd_bus_match_signal_async(bus, NULL, SYSTEMD, "JobRemoved", hear_of_job, NULL, &job) >= 0 &&
        sd_bus_call_method(bus, SYSTEMD, "StartTransientUnit", &refusal, NULL, "ssa(sv)a(sa(sv))",
                           job.unit, "fail", 5, "PIDs", "au", 1, (uint32_t)pid, "Slice", "s", slice,
                           "Delegate", "b", gets_all, "DelegateControllers", "as", 2, "cpu",
                           "memory", "CollectMode", "s", "inactive-or-failed", 0) >= 0;
    for (unsigned seconds = 0; is_queued && !job.has_ended && seconds < JOB_SECONDS;) {
        int progress = sd_bus_process(bus, NULL);
        if (progress < 0)
            break;
        seconds += progress == 0 && sd_bus_wait(bus, 1000000) <= 0;
    }
    return job.is_done ||
           error_set(err, ERROR_FAILED, "systemd did not start %s%s%s", text_printable(unit).s,
                     refusal.message ? ": " : "", refusal.message ? refusal.message : "") ||
           error_help(err, "its journal says why");
}

bool cgroup_start_scope(const char *unit, const char *slice, pid_t pid, struct error *err)
{
    if (!slice)
        slice = process_is_system_root() ? "system.slice" : "app.slice";
    return start_scope(unit, slice, pid, true, err);
}

/*
 * Each further controller would cost time and memory. When a slice gains or loses one, systemd sets
 * up all of its units anew, so root's scope stays out of the slice of the host's services.
 */
bool cgroup_enter_scope(struct error *err)
{
    char unit[32];

    snprintf(unit, sizeof unit, "hutch-%d.scope", getpid());
    return start_scope(unit, process_is_system_root() ? "machine.slice" : "app.slice", getpid(),
                       false, err);
}
