/* The processes that hutch-oci leaves behind for an engine to adopt. */
#include "launch/oci/child.h"

#include <errno.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include "base/file.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/run/run.h"

#define OOM_SCORE_MAX 1000

/* Only root may lower it, so under a rootless engine a higher one can stay. */
bool child_take_oom_score(const cJSON *process, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *score = json_get(process, "oomScoreAdj");

    if (!cJSON_IsNumber(score))
        return true;
    if (score->valueint < -OOM_SCORE_MAX || score->valueint > OOM_SCORE_MAX)
        return error_set(err, ERROR_INVALID, "oomScoreAdj is %d, and must be from -%d to %d",
                         score->valueint, OOM_SCORE_MAX, OOM_SCORE_MAX);
    return setting_write("/proc/self/oom_score_adj", arena_printf(&arena, "%d", score->valueint),
                         err) ||
           err->system_errno == EACCES;
}

/* Makes a terminal, and sends the engine its far end. */
static bool open_terminal(const char *socket_path, int *terminal_out, struct error *err)
{
    AUTO_CLOSE int engine = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO_CLOSE int far_end = -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(socket_path) >= sizeof address.sun_path)
        return error_set(err, ERROR_USAGE, "the path of --console-socket is too long");
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    if (openpty(&far_end, terminal_out, NULL, NULL, NULL) < 0)
        return error_system(err, "can't make a terminal");
    return (connect(engine, (struct sockaddr *)&address, sizeof address) == 0 &&
            fd_send(engine, bytes_of_text("/dev/ptmx"), &far_end, 1)) ||
           error_system(err, "can't send the terminal to %s", text_printable(socket_path).s);
}

static bool stand_alone(int terminal, struct error *err)
{
    return ((terminal >= 0 ? login_tty(terminal) : setsid()) >= 0 && chdir("/") == 0) ||
           error_system(err, "can't leave the engine's session");
}

bool child_start(const struct child_handover *handover, child_work *work, const void *context,
                 pid_t *pid_out, struct error *err)
{
    AUTO_CLOSE int terminal = -1;

    if (handover->console_socket && !open_terminal(handover->console_socket, &terminal, err))
        return false;
    *pid_out = fork();
    if (*pid_out != 0)
        return *pid_out > 0 || error_system(err, "can't start a process");
    if (stand_alone(terminal, err) && work(context, err))
        _exit(0);
    error_print(err);
    _exit(RUN_STATUS_FAILED);
}

bool child_announce(const struct child_handover *handover, pid_t pid, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return !handover->pid_file ||
           file_write(handover->pid_file, bytes_of_text(arena_printf(&arena, "%d", pid)), 0644,
                      DRAFT_REPLACE, err);
}

void child_end(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

bool child_become_launcher(const void *command, struct error *err)
{
    const struct strings *words = command;

    close_range(STDERR_FILENO + 1, ~0U, 0);
    execv(words->items[0], (char *const *)words->items);
    return error_system(err, "can't run the launcher");
}
