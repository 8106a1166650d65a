/* Starts and ends the application, and the network relay in images that have one. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/init.h"

#define RELAY "/.hutch/relay"

/* The relay's files have room of their own, so that a full scratch can't stop a renewal. */
#define RELAY_FOLDER "/run/hutch"
#define RELAY_FOLDER_OPTIONS "mode=0755,size=4m"

/* A pipe this large wakes each side seldom. Only what it holds takes memory. */
#define PIPE_SIZE (256 * 1024)

static pid_t relay;

void relay_start(void)
{
    int ready[2];
    char byte = 0;

    if (access(RELAY, X_OK) < 0)
        return;
    mkdir(RELAY_FOLDER, 0755);
    need(mount("relay", RELAY_FOLDER, "tmpfs", MS_NOSUID | MS_NODEV, RELAY_FOLDER_OPTIONS) == 0 &&
             pipe2(ready, O_CLOEXEC) == 0 && (relay = fork()) >= 0,
         "start the network relay");
    if (relay == 0) {
        setsid(); /* by which hold.c tells it from the kernel's threads */
        umask(022);
        dup2(ready[1], STDOUT_FILENO);
        execl(RELAY, RELAY, WIRE_NETWORK_PORT, NULL);
        _exit(1);
    }
    close(ready[1]);
    errno = ESRCH;
    need(read(ready[0], &byte, 1) == 1, "start the network relay");
    close(ready[0]);
}

void relay_reset(void)
{
    if (relay > 0)
        kill(relay, SIGHUP);
}

void application_resize(int terminal, const struct wire_terminal *size)
{
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_row = size->rows, .ws_col = size->columns});
}

static void open_terminal(const struct wire_terminal *size, int *ours, int *theirs)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

    need(master >= 0 && unlockpt(master) == 0, "open a terminal");
    application_resize(master, size);
    ours[WIRE_STDIN] = master;
    ours[WIRE_STDOUT] = fcntl(master, F_DUPFD_CLOEXEC, 0);
    theirs[WIRE_STDIN] = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    need(ours[WIRE_STDOUT] >= 0 && theirs[WIRE_STDIN] >= 0, "open a terminal");
}

static void open_pipes(int count, int *ours, int *theirs)
{
    for (int stream = 0; stream < count; stream++) {
        int ends[2];
        need(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
        ours[stream] = ends[stream == WIRE_STDIN];
        theirs[stream] = ends[stream != WIRE_STDIN];
    }
}

/* Runs in the child. Returns what it could not do. A stream with no end shares the one before. */
static const char *become(char **arguments, const char *workdir, const int *theirs,
                          const int *pipes, bool has_terminal)
{
    int moved[2] = {-1, -1};
    sigset_t none;

    /* The owner matters to programs that open /dev/stdout. */
    for (int stream = 0; stream < WIRE_STREAMS; stream++)
        if (dup2(theirs[stream] >= 0 ? theirs[stream] : stream - 1, stream) < 0 ||
            fchown(stream, APPLICATION_ID, APPLICATION_ID) < 0)
            return "connect";
    /* Each first moves out of the other's way. */
    for (int i = 0; pipes && i < 2; i++)
        moved[i] = fcntl(pipes[i], F_DUPFD_CLOEXEC, PRELOAD_FD_TO_INIT + 1);
    if (pipes &&
        (dup2(moved[0], PRELOAD_FD_FROM_INIT) < 0 || dup2(moved[1], PRELOAD_FD_TO_INIT) < 0))
        return "connect";
    umask(022);
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || setsid() < 0 ||
        (has_terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) || setgroups(0, NULL) < 0 ||
        setgid(APPLICATION_ID) < 0 || setuid(APPLICATION_ID) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return "confine";
    if (chdir(workdir) < 0)
        return "enter";
    execvp(arguments[0], arguments);
    return "run";
}

/* What the child tells through a pipe that a successful exec closes. */
struct failure {
    const char *step;
    int cause;
};

_Noreturn static void report(struct failure failure, const char *command, const char *workdir)
{
    bool is_missing = strcmp(failure.step, "run") == 0 && failure.cause == ENOENT;
    struct wire_exit ending = {.kind = is_missing ? WIRE_EXIT_NOT_FOUND : WIRE_EXIT_NOT_RUNNING};
    char reason[512];

    snprintf(reason, sizeof reason, "can't %s %s: %s", failure.step,
             strcmp(failure.step, "enter") == 0 ? workdir : command,
             is_missing && access(command, F_OK) == 0 ? "its interpreter is not in the image"
                                                      : strerror(failure.cause));
    port_finish(&ending, reason);
}

struct application application_start(char **arguments, const char *workdir,
                                     const struct wire_start *start, const int *pipes)
{
    struct application application = {0, {-1, -1, -1}, start->layout == WIRE_LAYOUT_TERMINAL};
    int theirs[WIRE_STREAMS] = {-1, -1, -1};
    struct failure failure;
    int tell[2];

    if (application.has_terminal)
        open_terminal(&start->terminal, application.fds, theirs);
    else
        open_pipes(start->layout == WIRE_LAYOUT_MERGED ? 2 : 3, application.fds, theirs);
    need(pipe2(tell, O_CLOEXEC) == 0 && (application.pid = fork()) >= 0, "start the application");
    if (application.pid == 0) {
        failure.step = become(arguments, workdir, theirs, pipes, application.has_terminal);
        failure.cause = errno;
        _exit(write(tell[1], &failure, sizeof failure) < 0 ? 2 : 1);
    }
    close(tell[1]);
    if (read(tell[0], &failure, sizeof failure) > 0)
        report(failure, arguments[0], workdir);
    close(tell[0]);

    for (int stream = 0; stream < WIRE_STREAMS; stream++) {
        if (theirs[stream] >= 0)
            close(theirs[stream]);
        if (application.fds[stream] >= 0)
            fcntl(application.fds[stream], F_SETFL, O_NONBLOCK);
    }
    return application;
}

void application_end(void)
{
    /* As the application's user, "every process" leaves out the relay. */
    need(setresuid(APPLICATION_ID, APPLICATION_ID, 0) == 0, "end the application's processes");
    kill(-1, SIGKILL);
    need(setresuid(0, 0, 0) == 0, "end the application's processes");
}

void processes_end(void)
{
    /* The relay sends what it still holds, and gives up by itself if that takes long. */
    if (relay > 0)
        kill(relay, SIGTERM);
    while (wait(NULL) > 0)
        continue;
}
