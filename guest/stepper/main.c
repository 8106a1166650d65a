/* Runs one build step as bubblewrap would. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/stepper/stepper.h"

#define ROOT "/tmp/root"
#define LOOK_MS 50
#define URGENT (-20)

/* Each is a mount of its own, since a step can tell: no hard link leads from one to another. */
static const struct {
    const char *source, *path;
    bool is_read_only;
} mounts[] = {
    {"build", "build", false}, {"tmp", "tmp", false},  {"out", "out", false},   {"in", "in", true},
    {"kit", "kit", true},      {"/dev", "dev", false}, {"/proc", "proc", true},
};

static void mount_folders(void)
{
    for (size_t i = 0; i < COUNT_OF(mounts); i++)
        need(mount(mounts[i].source, mounts[i].path, NULL, MS_BIND | MS_REC, NULL) == 0 &&
                 (!mounts[i].is_read_only ||
                  mount(NULL, mounts[i].path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0),
             "mount", mounts[i].path);
}

/* The stepper must outlast a step that takes all the memory or all the processors. */
static void set_urgency(bool is_urgent)
{
    const char *score = is_urgent ? "-1000" : "0";
    int fd = open("/proc/self/oom_score_adj", O_WRONLY);

    need(fd >= 0 && write(fd, score, strlen(score)) > 0 &&
             setpriority(PRIO_PROCESS, 0, is_urgent ? URGENT : 0) == 0,
         "set", "a priority");
    close(fd);
}

/* The limit on processes lies beyond the ceiling, so that a step never sees a fork fail. */
_Noreturn static void become_step(const char *line, int log)
{
    const rlim_t processes = (rlim_t)2 * STEP_PROCESSES_MAX;

    set_urgency(false);
    need(dup2(log, STDERR_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
             fchown(STDIN_FILENO, STEP_USER_ID, STEP_USER_ID) == 0 &&
             fchown(log, STEP_USER_ID, STEP_USER_ID) == 0 && setsid() >= 0 &&
             setrlimit(RLIMIT_NPROC, &(struct rlimit){processes, processes}) == 0 &&
             chroot(".") == 0 && chdir("/build") == 0 && setgid(STEP_USER_ID) == 0 &&
             setuid(STEP_USER_ID) == 0,
         "enter", "the step's root");
    execl("/bin/sh", "/bin/sh", "-c", line, NULL);
    fail("run", "/bin/sh");
}

/* False at the end. */
static bool pass_on(int log)
{
    static char piece[64 * 1024];
    ssize_t size = read(log, piece, sizeof piece);

    if (size <= 0)
        return false;
    record_send(RECORD_LOG, 0, "", (uint64_t)size);
    record_write(piece, (size_t)size);
    return true;
}

static unsigned supervise(pid_t step, int log)
{
    struct pollfd readable = {log, POLLIN, 0};
    int status = 0;

    while (waitpid(step, &status, WNOHANG) == 0) {
        if (poll(&readable, 1, LOOK_MS) > 0 && !pass_on(log))
            readable.fd = -1;
        watch_look();
    }
    watch_look();
    kill(-1, SIGKILL);
    while (pass_on(log))
        continue;
    return (unsigned)(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

int main(void)
{
    int log[2];

    set_urgency(true);
    watch_begin();
    need(mlockall(MCL_CURRENT) == 0 && pipe2(log, O_CLOEXEC) == 0 && mkdir(ROOT, 0755) == 0 &&
             chown(ROOT, STEP_USER_ID, STEP_USER_ID) == 0 && chdir(ROOT) == 0,
         "prepare", "the step");

    const char *line = files_receive();
    mount_folders();
    pid_t step = fork();
    need(step >= 0, "start", "the step");
    if (step == 0)
        become_step(line, log[1]);
    close(log[1]);

    unsigned status = supervise(step, log[0]);
    if (status == 0)
        files_send();
    record_finish(RECORD_ENDED, status);
}
