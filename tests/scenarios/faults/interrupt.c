/*
 * usage: interrupt FOLDER LOG kill|fail|wait NUMBER COMMAND...
 *
 * Runs COMMAND, and lists in LOG each write that it or a descendant makes to FOLDER's file system.
 * In place of write NUMBER, counted from 1, the command is killed, or told that the disk is full.
 * With `wait`, each sync waits for a byte from the descriptor NUMBER, and is listed with a path
 * that leads to its file. This ends when the last descendant has, with the command's status.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NONE = -1, BROKEN = 99 };

/* Which of its arguments are the descriptor, the path beneath that, and the flags of an open. */
static const struct call {
    const char *name;
    int fd, path, flags;
} calls[] = {
    {"write", 0, NONE, NONE},
    {"writev", 0, NONE, NONE},
    {"pwrite64", 0, NONE, NONE},
    {"pwritev", 0, NONE, NONE},
    {"sendfile", 0, NONE, NONE},
    {"copy_file_range", 2, NONE, NONE},
    {"splice", 2, NONE, NONE},
    {"ftruncate", 0, NONE, NONE},
    {"fallocate", 0, NONE, NONE},
    {"fsync", 0, NONE, NONE},
    {"fdatasync", 0, NONE, NONE},
    {"syncfs", 0, NONE, NONE},
    {"open", NONE, 0, 1},
    {"openat", 0, 1, 2},
    {"creat", NONE, 0, NONE},
    {"mkdir", NONE, 0, NONE},
    {"mkdirat", 0, 1, NONE},
    {"mknodat", 0, 1, NONE},
    {"link", NONE, 1, NONE},
    {"linkat", 2, 3, NONE},
    {"symlink", NONE, 1, NONE},
    {"symlinkat", 1, 2, NONE},
    {"rename", NONE, 1, NONE},
    {"renameat", 2, 3, NONE},
    {"renameat2", 2, 3, NONE},
    {"unlink", NONE, 0, NONE},
    {"unlinkat", 0, 1, NONE},
    {"rmdir", NONE, 0, NONE},
    {0},
};

static int listener;
static pid_t command;
static sem_t has_started;

static void watch(scmp_filter_ctx filter, const struct call *call)
{
    static const scmp_datum_t making[] = {O_CREAT, O_TRUNC, O_TMPFILE};
    int number = seccomp_syscall_resolve_name(call->name);
    int fault = call->flags == NONE ? seccomp_rule_add(filter, SCMP_ACT_NOTIFY, number, 0) : 0;

    for (size_t i = 0; call->flags != NONE && i < sizeof making / sizeof *making; i++)
        fault |= seccomp_rule_add(
            filter, SCMP_ACT_NOTIFY, number, 1,
            SCMP_CMP((unsigned)call->flags, SCMP_CMP_MASKED_EQ, making[i], making[i]));
    if (fault)
        errx(BROKEN, "can't watch %s", call->name);
}

/* A filter binds only the thread that loads it, and that thread's children. */
static void *run_command(void *arguments)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    posix_spawnattr_t own_group;
    int command_status = 0;
    int status = 0;

    for (const struct call *call = calls; call->name; call++)
        watch(filter, call);
    if (seccomp_load(filter) < 0)
        errx(BROKEN, "can't load the filter");
    listener = seccomp_notify_fd(filter);
    posix_spawnattr_init(&own_group);
    posix_spawnattr_setflags(&own_group, POSIX_SPAWN_SETPGROUP);
    if (posix_spawnp(&command, *(char **)arguments, NULL, &own_group, arguments, environ) != 0)
        _exit(BROKEN);
    sem_post(&has_started);
    for (pid_t ended = 0; (ended = waitpid(-1, &status, __WALL)) > 0;)
        command_status = ended == command ? status : command_status;
    _exit(WIFEXITED(command_status) ? WEXITSTATUS(command_status) : 128 + WTERMSIG(command_status));
}

/* Gives a path by which this process reaches what the request names. */
static void locate(const struct seccomp_notif *request, const struct call *call, char *out,
                   size_t size)
{
    static const char self[] = "/proc/self/";
    int fd = call->fd == NONE ? AT_FDCWD : (int)request->data.args[call->fd];
    pid_t pid = (pid_t)request->pid;
    char path[PATH_MAX] = "";

    if (call->path != NONE) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process. */
        struct iovec theirs = {(void *)request->data.args[call->path], sizeof path - 1};
        process_vm_readv(pid, &(struct iovec){path, sizeof path - 1}, 1, &theirs, 1, 0);
    }
    if (strncmp(path, self, strlen(self)) == 0)
        snprintf(out, size, "/proc/%d/%s", pid, path + strlen(self));
    else if (*path == '/' || fd == AT_FDCWD)
        snprintf(out, size, "/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
    else
        snprintf(out, size, "/proc/%d/fd/%d%s%s", pid, fd, *path ? "/" : "", path);
}

/* Logs the request, if it is a write to DEVICE. PACE is the descriptor that a sync waits for. */
static bool note(const struct seccomp_notif *request, dev_t device, FILE *log, int pace)
{
    const struct call *call = calls;
    char target[2 * PATH_MAX];
    char folder[2 * PATH_MAX];
    char shown[PATH_MAX] = "";
    struct stat status;

    while (seccomp_syscall_resolve_name(call->name) != request->data.nr)
        call++;
    locate(request, call, target, sizeof target);
    memcpy(folder, target, sizeof folder);
    if ((stat(target, &status) < 0 && stat(dirname(folder), &status) < 0) ||
        status.st_dev != device)
        return false;
    if (call->path == NONE && readlink(target, shown, sizeof shown - 1) < 0)
        return false;
    if (pace != NONE && !strstr(call->name, "sync"))
        return false;
    fprintf(log, "%s %s\n", call->name, *shown && pace == NONE ? shown : target);
    fflush(log);
    if (pace != NONE && read(pace, shown, 1) != 1)
        errx(BROKEN, "nobody lets the sync go on");
    return pace == NONE;
}

int main(int count, char **arguments)
{
    FILE *log = count > 5 ? fopen(arguments[2], "we") : NULL;
    struct stat folder;
    pthread_t thread;

    if (!log || stat(arguments[1], &folder) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        sem_init(&has_started, 0, 0) < 0 ||
        pthread_create(&thread, NULL, run_command, arguments + 5) != 0 ||
        sem_wait(&has_started) < 0)
        err(BROKEN, "can't start");

    long left = strtol(arguments[4], NULL, 10);
    for (int pace = strcmp(arguments[3], "wait") == 0 ? (int)left : NONE;;) {
        struct seccomp_notif request = {0};

        if (seccomp_notify_receive(listener, &request) < 0)
            continue;
        struct seccomp_notif_resp answer = {request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (note(&request, folder.st_dev, log, pace) && --left == 0) {
            answer = (struct seccomp_notif_resp){request.id, .error = -ENOSPC};
            if (strcmp(arguments[3], "kill") == 0) {
                kill(-command, SIGKILL);
                kill((pid_t)request.pid, SIGKILL);
            }
        }
        seccomp_notify_respond(listener, &answer);
    }
}
