/* Starting other programs: no shell, no stray descriptors, and none outlives hutch. */
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

const char *process_find(struct arena *arena, const char *name)
{
    const char *path = getenv("PATH");
    struct strings folders = strings_split(
        arena, arena_printf(arena, "%s:/usr/bin:/bin:/usr/sbin:/sbin", path ? path : ""), ":");

    /* A relative folder in PATH would let the project at hand supply hutch's tools. */
    LIST_EACH (folder, &folders) {
        const char *candidate = path_join(arena, *folder, name);
        if (candidate[0] == '/' && access(candidate, X_OK) == 0 && !folder_exists(candidate))
            return candidate;
    }
    return NULL;
}

bool process_sibling(struct arena *arena, const char *name, const char **path_out,
                     struct error *err)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_system(err, "can't tell where hutch is installed");
    *path_out = path_join(arena, path_parent(arena, self), name);
    return access(*path_out, X_OK) == 0 ||
           error_system(err, "can't run %s", text_printable(*path_out).s);
}

/* All sources first move above all targets, so that none is overwritten before its turn. */
bool process_place_fds(const int *fds, size_t count, int absent)
{
    int moved[PROCESS_FDS_MAX];
    sigset_t none;

    for (size_t i = 0; i < count; i++)
        if ((moved[i] = fcntl(fds[i] >= 0 ? fds[i] : absent, F_DUPFD_CLOEXEC, (int)count)) < 0)
            return false;
    for (size_t i = 0; i < count; i++)
        if (dup2(moved[i], (int)i) < 0)
            return false;
    return close_range((unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC) == 0 && sigemptyset(&none) == 0 &&
           sigprocmask(SIG_SETMASK, &none, NULL) == 0 && signal(SIGPIPE, SIG_DFL) != SIG_ERR;
}

/* Runs in the child, and returns only on failure. */
static void become(const char *program, const struct process_plan *plan, pid_t parent,
                   int last_signal)
{
    if (prctl(PR_SET_PDEATHSIG, last_signal) == 0 && getppid() == parent &&
        process_place_fds(plan->fds, plan->fd_count, open("/dev/null", O_RDWR | O_CLOEXEC)))
        execve(program, (char *const *)plan->arguments,
               plan->environment ? (char *const *)plan->environment : environ);
}

bool process_pipe(int *reader_out, int *writer_out, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(err, "can't make a pipe");
    *reader_out = ends[0];
    *writer_out = ends[1];
    return true;
}

static bool start(const struct process_plan *plan, int last_signal, pid_t *pid_out,
                  struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = plan->arguments[0];
    const char *program = process_find(&arena, name);
    pid_t parent = getpid();
    int ends[2];
    int cause = 0;

    if (!program)
        return error_set(err, ERROR_MISSING, "%s is not installed", text_printable(name).s);
    if (plan->fd_count > PROCESS_FDS_MAX)
        return error_set(err, ERROR_FAILED, "too many descriptors for %s", text_printable(name).s);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(err, "can't start %s", text_printable(name).s);

    /* A successful exec closes this pipe; a failed one sends its errno through it. */
    AUTO_CLOSE int hear = ends[0];
    AUTO_CLOSE int tell = fcntl(ends[1], F_DUPFD_CLOEXEC, (int)plan->fd_count);
    fd_close(&ends[1]);
    pid_t pid = tell < 0 ? -1 : fork();
    if (pid < 0)
        return error_system(err, "can't start %s", text_printable(name).s);
    if (pid == 0) {
        become(program, plan, parent, last_signal);
        _exit(write(tell, &errno, sizeof(int)) < 0 ? 126 : 127);
    }
    fd_close(&tell);
    if (TEMP_FAILURE_RETRY(read(hear, &cause, sizeof cause)) > 0) {
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        errno = cause;
        return error_system(err, "can't start %s", text_printable(program).s);
    }
    *pid_out = pid;
    return true;
}

bool process_start(const struct process_plan *plan, pid_t *pid_out, struct error *err)
{
    return start(plan, SIGKILL, pid_out, err);
}

bool process_start_lasting(const struct process_plan *plan, pid_t *pid_out, struct error *err)
{
    return start(plan, 0, pid_out, err);
}

bool process_wait(pid_t pid, int *status_out, struct error *err)
{
    int status = 0;

    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_system(err, "can't wait for process %d", (int)pid);
    *status_out = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return true;
}

static bool collect(struct arena *arena, int fd, uint64_t limit, struct bytes *out,
                    struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};

    lseek(fd, 0, SEEK_SET);
    if (!fd_read_all(fd, limit, &content, err))
        return false;
    *out = (struct bytes){arena_copy(arena, content.data, content.size), content.size};
    return true;
}

bool process_capture(struct arena *arena, const char *const *arguments, struct bytes input,
                     uint64_t limit, struct process_output *output, struct error *err)
{
    /* Memory files in place of pipes: nothing can block, so nothing needs polling. */
    AUTO_CLOSE int in = memfd_create("stdin", MFD_CLOEXEC);
    AUTO_CLOSE int out = memfd_create("stdout", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("stderr", MFD_CLOEXEC);
    struct process_plan plan = {arguments, NULL, (int[]){in, out, errors}, 3};
    pid_t pid = -1;

    if (in < 0 || out < 0 || errors < 0)
        return error_system(err, "can't start %s", text_printable(arguments[0]).s);
    if (!fd_write(in, input.data, input.size, err))
        return false;
    lseek(in, 0, SEEK_SET);
    if (!process_start(&plan, &pid, err) || !process_wait(pid, &output->status, err))
        return false;
    return (collect(arena, out, limit, &output->out, err) &&
            collect(arena, errors, limit, &output->errors, err)) ||
           error_wrap(err, "the output of %s", text_printable(arguments[0]).s);
}

bool process_is_system_root(void)
{
    struct stat root;

    return geteuid() == 0 && stat("/", &root) == 0 && root.st_uid == 0;
}
