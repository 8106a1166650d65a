/* hutch-gate: one confined process for each run that has network grants. */
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/confine/jail.h"
#include "launch/gate/loop.h"
#include "launch/gate/protocol.h"
#include "launch/gate/setup.h"
#include "launch/gate/supervisor.h"

/* A plan with each of its bytes escaped, and the secrets. */
#define SETUP_MAX (8 * PLAN_SIZE_MAX)

/* Twice what every buffer of every stream would hold at the default cap on connections. */
#define MEMORY_MAX (2 * GIB)

/* With no bind, listen, execve, clone or kill among them. */
static struct filter_rule gate_calls[] = {
    /* The event loop and its sockets. Not Unix ones: the host's abstract ones are within reach. */
    {.calls = "epoll_ctl epoll_wait epoll_pwait read write recvfrom recvmsg sendto connect accept4 "
              "shutdown close getsockopt setsockopt"},
    {"socket", {0, SCMP_CMP_EQ, AF_INET, 0}},
    {"socket", {0, SCMP_CMP_EQ, AF_INET6, 0}},
    {"fcntl", {1, SCMP_CMP_EQ, F_OFD_SETLK, 0}},
    /* c-ares, which reads /etc/hosts. */
    {.calls = "openat newfstatat fstat lseek writev getsockname"},
    {"fcntl", {1, SCMP_CMP_EQ, F_GETFL, 0}},
    {"fcntl", {1, SCMP_CMP_EQ, F_SETFL, 0}},
    {"fcntl", {1, SCMP_CMP_EQ, F_SETFD, 0}},
    /* Memory, locks, time and randomness. */
    {.calls = "brk munmap mremap madvise futex rt_sigprocmask rt_sigreturn restart_syscall "
              "clock_gettime gettimeofday getrandom getpid gettid exit_group"},
    {"mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {"mprotect", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
#ifdef HUTCH_SANITIZE
    {.calls = "sigaltstack sched_yield sched_getaffinity"},
#endif
};

static bool close_jail(struct error *err)
{
    struct jail_rights rights = {{gate_calls, .count = COUNT_OF(gate_calls)}, .leaves_root = true};

    /* The sanitizers reserve far more memory than this, and report on stderr. */
#ifndef HUTCH_SANITIZE
    rights.memory_max = MEMORY_MAX;
    dup2(STDOUT_FILENO, STDERR_FILENO);
#endif
    return jail_close(&rights, err) || error_wrap(err, "can't build the gate's jail");
}

static bool serve(struct gate *gate, struct error *err)
{
    AUTO_BUFFER struct buffer setup = {0};

    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NAME, "hutch-gate") < 0 ||
        signal(SIGPIPE, SIG_IGN) == SIG_ERR || sodium_init() < 0)
        return error_system(err, "can't start the gate");
    return fd_read_all(STDIN_FILENO, SETUP_MAX, &setup, err) &&
           dup2(STDOUT_FILENO, STDIN_FILENO) >= 0 && setup_gate(gate, buffer_bytes(&setup), err) &&
           close_jail(err) && gate_run(gate, err);
}

int main(void)
{
    static struct gate gate;
    struct error err = {0};
    struct stat supervisor;

    if (getpid() != 1 || fstat(GATE_SUPERVISOR_FD, &supervisor) < 0 ||
        !S_ISSOCK(supervisor.st_mode)) {
        fputs("hutch-gate is started by hutch run, for an image with network grants\n", stderr);
        return 2;
    }
    bool has_served = serve(&gate, &err);
    supervisor_report(has_served ? NULL : &err);

    /* Exit handlers would need system calls that are gone. */
    _exit(has_served ? 0 : 1);
}
