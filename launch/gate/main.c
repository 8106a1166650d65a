/* hutch-gate: one confined process for each run that has network grants. */
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/gate/confine.h"
#include "launch/gate/loop.h"
#include "launch/gate/protocol.h"
#include "launch/gate/setup.h"
#include "launch/gate/supervisor.h"

/* A plan with each of its bytes escaped, and the secrets. */
#define SETUP_MAX (8 * PLAN_SIZE_MAX)

static bool serve(struct gate *gate, struct error *err)
{
    AUTO_BUFFER struct buffer setup = {0};

    /* In a session of its own, the terminal's Ctrl-C reaches the application and not the gate. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR || sodium_init() < 0 ||
        (getsid(0) != getpid() && setsid() < 0))
        return error_system(err, "can't start the gate");
    if (!fd_read_all(STDIN_FILENO, SETUP_MAX, &setup, err) ||
        dup2(STDOUT_FILENO, STDIN_FILENO) < 0 || !setup_gate(gate, buffer_bytes(&setup), err))
        return false;
    return confine_process(err) && confine_system_calls(err) && gate_run(gate, err);
}

int main(void)
{
    static struct gate gate;
    struct error err = {0};
    struct stat supervisor;

    if (fstat(GATE_SUPERVISOR_FD, &supervisor) < 0 || !S_ISSOCK(supervisor.st_mode)) {
        fputs("hutch-gate is started by hutch run, for an image with network grants\n", stderr);
        return 2;
    }
    bool has_served = serve(&gate, &err);
    supervisor_report(has_served ? NULL : &err);

    /* Exit handlers would need system calls that are gone. */
    _exit(has_served ? 0 : 1);
}
