/* hutch wait: waits for a run that was detached, and gives what it printed and its status. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/drive/client.h"
#include "launch/run/run.h"

/* Of the runs that have had one name, the newest. */
static bool find(struct arena *arena, const char *run, const char **path_out, struct error *err)
{
    struct strings labels = {0};
    const char *top = NULL;

    if (!home_folder(arena, HOME_STATE, DETACHED_FOLDER, &top, err) ||
        !folder_list(arena, top, &labels, err))
        return false;
    LIST_EACH (label, &labels)
        if (run_label_matches(*label, run))
            *path_out = path_join(arena, top, *label);
    return *path_out ||
           error_set(err, ERROR_MISSING, "no detached run is called \"%s\"",
                     text_printable(run).s) ||
           error_help(err, "a run is waited for once, and only if it was started with --detach");
}

static bool read_status(int fd, int *status_out, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    uint64_t status = 0;

    if (!fd_read_all(fd, sizeof "255", &text, err) || !text_to_number(buffer_text(&text), &status))
        return error_set(err, ERROR_FAILED, "the run's launcher died") ||
               error_help(err, "`hutch audit show` tells how far it got");
    *status_out = (int)status;
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CLIENT struct client_process client = CLIENT_PROCESS_INIT;
    const char *path = NULL;

    if (!find(call->arena, call->operands.items[0], &path, err))
        return false;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int out = openat(folder, DETACHED_STDOUT, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int errors = openat(folder, DETACHED_STDERR, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int status = openat(folder, DETACHED_STATUS, O_RDONLY | O_CLOEXEC);
    if (out < 0 || errors < 0 || status < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_SH)) < 0)
        return error_system(err, "can't wait for the run");

    const struct client_plan plan = {
        strings_split(call->arena, CLIENT_SHOW, " "),
        .fds = {out, STDOUT_FILENO, STDERR_FILENO, [CLIENT_FD_CALL] = errors}};
    if (!client_process_start(&plan, &client, err))
        return false;

    /* What could not be shown is kept for another try. */
    call->status = client_process_wait(&client);
    return call->status != 0 ||
           (folder_remove_synced(path, err) && read_status(status, &call->status, err));
}

const struct command launch_command_wait = {
    .name = "wait",
    .group = GROUP_RUN,
    .summary = "wait for a detached run, and get its output and its status",
    .operands = "RUN",
    .description =
        "RUN is the name or the id of a run that was started with --detach, and may have\n"
        "ended already. This prints what the run wrote to stdout and stderr, and has its\n"
        "status. Those are then removed; otherwise they are kept for a week.",
    .examples = "hutch run job.hutch --detach --name job\nhutch wait job",
    .min_operands = 1,
    .max_operands = 1,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
