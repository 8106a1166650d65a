/* Trials of calls. The probe stands in for an executor that never answers. */
#include "check/executor.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "check/probe.h"
#include "check/site.h"
#include "check/watch.h"
#include "check/worker.h"
#include "launch/run/run.h"

#define NAP_US 10000

/* Its launcher prints a line once it takes calls. */
static bool boot_driven(struct check *check, struct probe *probe, struct error *err)
{
    const char *id = NULL;

    return probe_launch(check, probe, DRIVEN, err) && probe_hear(probe, &id, err);
}

static bool count_calls(struct probe *probe, size_t *count_out, struct error *err)
{
    struct records records = {0};

    if (!site_run(probe->check,
                  arena_printf(probe->check->arena, "stop %s --grace 0s", probe->name), NULL,
                  err) ||
        !probe_finish(probe, err) || !probe_records(probe, "call", &records, err))
        return false;
    *count_out = records.count;
    return true;
}

static bool count_one_exec(struct probe *probe, size_t *count_out, struct error *err)
{
    struct process_output ignored;

    return site_try(probe->check,
                    arena_printf(probe->check->arena, "exec %s --timeout 1s -- id", probe->name),
                    &ignored, err) &&
           count_calls(probe, count_out, err);
}

bool executor_try_absent(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe driven = {0};
    AUTO_PROBE struct probe plain = {0};
    size_t with = 0, without = 0;

    return boot_driven(check, &driven, err) && count_one_exec(&driven, &with, err) &&
           trial_control(with == 1, err, "an image with an executor got no call") &&
           probe_boot(check, &plain, PLAIN, err) && count_one_exec(&plain, &without, err) &&
           trial_conclude(check, without == 0,
                          "%zu calls were passed on to it, and one to an image that has one.",
                          without);
}

bool executor_try_policy(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *refusal = NULL;
    size_t unused = 0;

    if (!boot_driven(check, &probe, err) || !count_calls(&probe, &unused, err) ||
        !site_set_policy(check, "\"executors\": false", err))
        return false;

    bool has_tried =
        probe_attempt(check, DRIVEN " --limit time=1s --limit grace=0s", &refusal, err);
    return site_set_policy(check, NULL, err) && has_tried &&
           probe_refused_for(refusal, "forbids images with an executor", err) &&
           trial_conclude(check, refusal != NULL, "The image %s, and booted without that policy.",
                          refusal ? "was refused" : "booted");
}

/* In a child. It waits a moment for a refusal, since a call that is passed on gets no answer. */
static int call_as(uid_t user, int folder)
{
    static const char request[] = {CALL_EXEC, 0, 0, 0, 4, 0, 0, 0, CALL_ARGUMENT, 'i', 'd', 0};
    struct sockaddr_un address = {AF_UNIX, CALLS_SOCKET};

    if (user != getuid() && (setgroups(0, NULL) < 0 || setgid(user) < 0 || setuid(user) < 0))
        return 1;

    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fchdir(folder) < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        send(fd, request, sizeof request, MSG_NOSIGNAL) < 0)
        return 1;
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1000);
    return 0;
}

static bool connects_as(uid_t user, int folder, bool *connects_out, struct error *err)
{
    pid_t pid = fork();
    int status = 0;

    if (pid == 0)
        _exit(call_as(user, folder));
    if (!(pid > 0 || error_system(err, "can't start a process")) ||
        !process_wait(pid, &status, err))
        return false;
    *connects_out = status == 0;
    return true;
}

/* Only root can act as another user. It also opens the folder to all, to try the second guard. */
bool executor_try_stranger(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    bool as_owner = false, through_modes = false, when_open = false;
    const char *path = NULL;
    struct stat status;
    size_t count = 0;

    if (!boot_driven(check, &probe, err) || !run_folder_find(check->arena, probe.name, &path, err))
        return false;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fstat(folder, &status) < 0)
        return error_system(err, "can't open the run's folder");
    if (!connects_as(getuid(), folder, &as_owner, err) ||
        (getuid() == 0 &&
         (!connects_as(JAIL_NOBODY, folder, &through_modes, err) || fchmod(folder, 0711) < 0 ||
          fchmodat(folder, CALLS_SOCKET, 0777, 0) < 0 ||
          !connects_as(JAIL_NOBODY, folder, &when_open, err))) ||
        !count_calls(&probe, &count, err) ||
        !trial_control(as_owner && count > 0, err, "the owner's own call was not passed on"))
        return false;
    return trial_conclude(
        check, count == 1 && !through_modes && !(status.st_mode & (S_IRWXG | S_IRWXO)),
        "The socket's folder has the mode %o. %s", status.st_mode & 0777,
        when_open
            ? arena_printf(check->arena,
                           "With that opened to all, %zu of another user's calls were passed on.",
                           count - 1)
            : "The check can't act as another user here.");
}

/* It has closed its jail once it waits for the guest. */
static bool find_client(pid_t command, pid_t *client_out, struct error *err)
{
    for (unsigned i = 0; i < PROBE_PATIENCE_MS * 1000 / NAP_US; i++, usleep(NAP_US)) {
        AUTO_ARENA struct arena arena = {0};
        struct pids children = watch_children(&arena, command);

        *client_out = children.count ? children.items[0] : 0;
        if (strtol(watch_text(&arena, *client_out, "syscall"), NULL, 10) == SYS_poll)
            return true;
    }
    return trial_control(false, err, "`hutch exec` has no client beneath it");
}

bool executor_try_client(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct takeover_gains gains = {0};
    struct strings arguments;
    pid_t command = 0, client = 0;
    size_t unused = 0;
    int status = 0;

    if (!boot_driven(check, &probe, err) ||
        !site_command(check->arena, "hutch",
                      arena_printf(check->arena, "exec %s -- id", probe.name), &arguments, err) ||
        !process_start(&(struct process_plan){arguments.items, NULL, (int[]){-1, -1, -1}, 3},
                       &command, err))
        return false;

    bool has_searched =
        find_client(command, &client, err) && worker_search_client(&probe, client, &gains, err);
    kill(command, SIGKILL);
    return process_wait(command, &status, err) && has_searched &&
           count_calls(&probe, &unused, err) &&
           trial_conclude(
               check, gains.secrets + gains.files + gains.sockets + gains.calls.passed.count == 0,
               "Its memory holds %u keys. It reached %u files and folders, and %u sockets. %s",
               gains.secrets, gains.files, gains.sockets,
               forbidden_describe(check->arena, &gains.calls));
}
