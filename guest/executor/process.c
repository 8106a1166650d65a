/* Starts a child for a request, with its pipes or its terminal. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/executor/executor.h"

/* A child's descriptors. Only an interpreter has the last two. */
enum { END_CODE = STDERR_FILENO + 1, END_RESULTS, ENDS };

enum { STATUS_NOT_RUNNING = 126, STATUS_NOT_FOUND = 127 };

void process_close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void process_close(struct process *process)
{
    process_close_end(&process->input);
    for (size_t i = 0; i < SOURCES; i++)
        process_close_end(&process->sources[i]);
}

/* One that has only just been made has no group yet. */
void process_signal(const struct process *process, int number)
{
    if (process->pid > 0 && kill(-process->pid, number) < 0)
        kill(process->pid, number);
}

static bool open_pipe(int *reader, int *writer, const int *ours)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *reader = ends[0];
    *writer = ends[1];
    fcntl(*ours, F_SETPIPE_SZ, CALL_WINDOW);
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_source(struct process *process, enum call_source source, int *theirs)
{
    return open_pipe(&process->sources[source], theirs, &process->sources[source]);
}

static bool open_terminal(const struct wire_terminal *size, struct process *process, int *theirs)
{
    process->has_terminal = true;
    process->input = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (process->input < 0 || unlockpt(process->input) < 0)
        return false;
    ioctl(process->input, TIOCSWINSZ,
          &(struct winsize){.ws_row = size->rows, .ws_col = size->columns});
    process->sources[SOURCE_STDOUT] = fcntl(process->input, F_DUPFD_CLOEXEC, 0);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        theirs[fd] = open(ptsname(process->input), O_RDWR | O_NOCTTY | O_CLOEXEC);
    return process->sources[SOURCE_STDOUT] >= 0 && theirs[STDERR_FILENO] >= 0;
}

static bool open_ends(const struct call_request *request, struct process *process, int *theirs)
{
    if (request->has_terminal)
        return open_terminal(&request->terminal, process, theirs);
    if (request->verb == CALL_EVAL &&
        (!open_pipe(&theirs[END_CODE], &process->input, &process->input) ||
         !open_source(process, SOURCE_RESULTS, &theirs[END_RESULTS])))
        return false;
    return (request->has_input ? open_pipe(&theirs[STDIN_FILENO], &process->input, &process->input)
                               : (theirs[STDIN_FILENO] = open("/dev/null", O_RDONLY)) >= 0) &&
           open_source(process, SOURCE_STDOUT, &theirs[STDOUT_FILENO]) &&
           open_source(process, SOURCE_STDERR, &theirs[STDERR_FILENO]);
}

static void take_ends(int *theirs)
{
    int count = 0;

    for (; count < ENDS && theirs[count] >= 0; count++)
        theirs[count] = fcntl(theirs[count], F_DUPFD, ENDS);
    for (int fd = 0; fd < count; fd++)
        dup2(theirs[fd], fd);
    syscall(SYS_close_range, count, ~0U, 0);
}

/* When memory runs out, the kernel is to end any child sooner than the executor. */
static void offer_to_be_killed(void)
{
    prctl(PR_SET_DUMPABLE, 1);

    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(fd, "1000");
    close(fd);
}

/* In the child. Returns its status, unless it has become the command. */
static int become(const struct call_request *request, int *theirs)
{
    const char *command = request->arguments[0];
    sigset_t none;

    setsid();
    take_ends(theirs);
    if (request->has_terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    offer_to_be_killed();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (char **variable = request->variables; *variable; variable++)
        putenv(*variable);
    if (request->folder && chdir(request->folder) < 0) {
        fprintf(stderr, "can't enter %s: %s\n", request->folder, strerror(errno));
        return STATUS_NOT_RUNNING;
    }
    if (request->verb != CALL_EXEC && request->verb != CALL_EVAL)
        return files_serve(request);

    execvp(command, request->arguments);
    bool is_missing = errno == ENOENT;
    const char *cause = strerror(errno);
    if (is_missing)
        cause = strchr(command, '/') && access(command, F_OK) == 0
                    ? "its interpreter is not in the image"
                    : "there is no such program";
    fprintf(stderr, "can't run %s: %s\n", command, cause);
    return is_missing ? STATUS_NOT_FOUND : STATUS_NOT_RUNNING;
}

bool process_start(const struct call_request *request, struct process *process)
{
    int theirs[ENDS] = {-1, -1, -1, -1, -1};

    *process = (struct process){.input = -1, .sources = {-1, -1, -1}};
    pid_t pid = open_ends(request, process, theirs) ? fork() : -1;
    int cause = errno;

    if (pid == 0)
        _exit(become(request, theirs));
    for (size_t i = 0; i < ENDS; i++)
        process_close_end(&theirs[i]);
    if (pid < 0)
        process_close(process);
    else
        process->pid = pid;
    errno = cause;
    return pid > 0;
}
