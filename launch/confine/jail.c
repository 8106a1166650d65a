/* Starts and ends a jailed program: the supervisor's half. */
#include "launch/confine/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/confine/jail_inside.h"
#include "launch/confine/remedy.h"

#define NAMESPACES \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)

/* It takes milliseconds. This leaves room for a sliver of a CPU. */
#define START_SECONDS 60

/* Like fork(). A version 2 cgroup is entered here, which is far quicker than moving to it. */
static pid_t fork_into_namespaces(const struct jail_plan *plan, const struct cgroup *cgroup,
                                  int *pidfd_out)
{
    const char *folder = cgroup_unified_folder(cgroup);
    AUTO_CLOSE int target = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct clone_args arguments = {
        .flags = NAMESPACES | (plan->shares_network ? 0 : CLONE_NEWNET) | CLONE_PIDFD |
                 (folder ? CLONE_INTO_CGROUP : 0),
        .pidfd = (uintptr_t)pidfd_out,
        .exit_signal = SIGCHLD,
        .cgroup = (unsigned)LARGER(target, 0),
    };

    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

/* FILE is "uid_map" or "gid_map", whose lines are "INSIDE OUTSIDE COUNT". */
static bool write_map(const struct jail_plan *plan, pid_t pid, const char *file, unsigned outside,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer map = {0};

    if (plan->has_all_ids) {
        struct strings own = strings_split(
            &arena, setting_read(&arena, path_join(&arena, "/proc/self", file)), " \n");
        for (size_t i = 0; i + 2 < own.count; i += 3)
            buffer_printf(&map, "%s %s %s\n", own.items[i], own.items[i], own.items[i + 2]);
    } else {
        buffer_printf(&map, "%u %u 1", jail_inner_id(plan), outside);
    }
    return setting_write(arena_printf(&arena, "/proc/%d/%s", pid, file), buffer_text(&map), err);
}

static bool map_ids(struct arena *arena, const struct jail_plan *plan, pid_t pid, struct error *err)
{
    return (plan->drops_groups ||
            setting_write(arena_printf(arena, "/proc/%d/setgroups", pid), "deny", err)) &&
           write_map(plan, pid, "uid_map", plan->uid, err) &&
           write_map(plan, pid, "gid_map", plan->gid, err);
}

static bool start(const struct jail_plan *plan, const struct jail_command *command,
                  struct jailed *jailed, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't make a socket");

    /* A successful exec closes this channel; a failure sends its error through it. */
    AUTO_CLOSE int outside = ends[0];
    AUTO_CLOSE int inside = fcntl(ends[1], F_DUPFD_CLOEXEC, command->fd_count);
    fd_close(&ends[1]);
    pid_t pid = inside < 0 ? -1 : fork_into_namespaces(plan, command->cgroup, &jailed->pidfd);
    if (pid < 0)
        return error_system(err, "can't make namespaces");
    if (pid == 0) {
        fd_close(&outside);
        _exit(jail_enter(plan, command, inside, err) || write(inside, err, sizeof *err));
    }
    jailed->pid = pid;
    fd_close(&inside);
    if (!map_ids(&arena, plan, pid, err))
        return false;

    ssize_t size = send(outside, "", 1, MSG_NOSIGNAL);
    if (size > 0 && !fd_await(outside, POLLIN, START_SECONDS))
        return error_set(err, ERROR_FAILED, "its first process hangs");
    if (size > 0)
        size = TEMP_FAILURE_RETRY(read(outside, err, sizeof *err));
    return size < 0 ? error_system(err, "its first process ended early") : size == 0;
}

/* A folder's descriptor would lead out of the jail, by "..". */
static bool check_streams(const int *fds, struct error *err)
{
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    struct stat status;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fds[fd], &status) == 0 && S_ISDIR(status.st_mode))
            return error_set(err, ERROR_USAGE, "%s is a folder", names[fd]);
    return true;
}

bool jail_start(const struct jail_plan *plan, const struct jail_command *command,
                struct jailed *jailed, struct error *err)
{
    if (command->fd_count > PROCESS_FDS_MAX)
        return error_set(err, ERROR_FAILED, "too many descriptors for the %s", plan->name);
    if (!check_streams(command->fds, err))
        return false;
    if (start(plan, command, jailed, err))
        return true;
    jail_end(jailed);
    if (!err->help[0] && !remedy_namespaces(err))
        error_record_help(err, "a jail needs Linux 5.14 or later, and the right to make namespaces "
                               "and to mount /proc, which a container must be given");
    return error_wrap(err, "can't build the %s's jail", plan->name);
}

void jail_signal(const struct jailed *jailed, int number)
{
    if (jailed->pid > 0)
        kill(jailed->pid, number);
}

int jail_end(struct jailed *jailed)
{
    struct error ignored;
    int status = -1;

    if (jailed->pid <= 0)
        return -1;
    /* It is the first process of its pid namespace, so any other goes with it. */
    kill(jailed->pid, SIGKILL);
    if (!process_wait(jailed->pid, &status, &ignored))
        status = -1;
    close(jailed->pidfd);
    *jailed = (struct jailed){0};
    return status;
}
