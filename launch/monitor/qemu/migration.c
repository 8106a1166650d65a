/* A machine's state, to and from QEMU, as its ordinary migration stream, which is never parsed. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/monitor/qemu/qemu.h"
#include "launch/monitor/qemu/qmp.h"

#define STATUS_NAP_US 500
#define STATUS_NAPS_MAX (MONITOR_PATIENCE_SECONDS * 1000000 / STATUS_NAP_US)

/* By default QEMU sends 128 MiB a second. */
#define UNTHROTTLED "{\"max-bandwidth\":1099511627776}"

/* The low memory is the one part of RAM that is mapped as shared, in a guest that booted. */
#define IGNORE_SHARED(state) \
    "{\"capabilities\":[{\"capability\":\"x-ignore-shared\",\"state\":" state "}]}"

#define STATE_URI "{\"uri\":\"fd:state\"}"

static bool tell(struct monitor_control *control, const char *command, const char *arguments,
                 const int *fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *ignored = NULL;

    return qmp_ask(&arena, control, &(struct qmp_request){command, arguments, fd, 0}, &ignored,
                   err);
}

/* Asks QUERY until its status is WANTED, or is absent or "failed". */
static bool await_status(struct monitor_control *control, const char *query, const char *wanted,
                         bool *is_wanted_out, struct error *err)
{
    for (unsigned naps = 0; naps < STATUS_NAPS_MAX; naps++) {
        AUTO_ARENA struct arena arena = {0};
        const cJSON *answer = NULL;

        if (!qmp_ask(&arena, control, &(struct qmp_request){.command = query}, &answer, err))
            return false;

        const char *status = json_text(answer, "status");
        *is_wanted_out = text_equal(status, wanted);
        if (!status || *is_wanted_out || text_equal(status, "failed"))
            return true;
        usleep(STATUS_NAP_US);
    }
    return error_set(err, ERROR_FAILED, "the monitor does not finish with the guest's state");
}

bool qemu_pause(struct monitor_control *control, struct error *err)
{
    return tell(control, "stop", NULL, NULL, err);
}

/* Until its migration has wound down, QEMU may refuse to go on, or stop the guest once more. */
bool qemu_resume(struct monitor_control *control, struct error *err)
{
    bool is_complete = false;

    return await_status(control, "query-migrate", "completed", &is_complete, err) &&
           tell(control, "cont", NULL, NULL, err);
}

/* QEMU knows its end as "state". */
static bool open_stream(struct monitor_control *control, enum state_extent extent, int ours,
                        int *pipe_out, struct error *err)
{
    AUTO_CLOSE int theirs = -1;

    return monitor_make_pipe(ours, pipe_out, &theirs, err) &&
           tell(control, "migrate-set-capabilities",
                extent == STATE_WHOLE ? IGNORE_SHARED("false") : IGNORE_SHARED("true"), NULL,
                err) &&
           tell(control, "getfd", "{\"fdname\":\"state\"}", &theirs, err);
}

bool qemu_save(struct monitor_control *control, enum state_extent extent, state_mover *read,
               void *context, struct error *err)
{
    AUTO_CLOSE int stream = -1;
    bool is_complete = false;

    return open_stream(control, extent, 0, &stream, err) &&
           tell(control, "migrate-set-parameters", UNTHROTTLED, NULL, err) &&
           tell(control, "migrate", STATE_URI, NULL, err) && read(context, stream, err) &&
           await_status(control, "query-migrate", "completed", &is_complete, err) &&
           (is_complete || error_set(err, ERROR_FAILED, "the monitor failed to save the guest"));
}

bool qemu_restore(struct monitor_control *control, enum state_extent extent, state_mover *write,
                  void *context, struct error *err)
{
    AUTO_CLOSE int stream = -1;
    bool is_running = false;

    return open_stream(control, extent, 1, &stream, err) &&
           tell(control, "migrate-incoming", STATE_URI, NULL, err) && write(context, stream, err) &&
           await_status(control, "query-status", "running", &is_running, err) &&
           (is_running || error_set(err, ERROR_FAILED, "the monitor does not start the guest"));
}
