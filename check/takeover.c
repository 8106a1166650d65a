/* Takes over a process with ptrace. Its system calls still pass through its filter. */
#include "check/takeover.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "check/watch.h"

#define SYSCALL_INSTRUCTION_SIZE 2
#define RED_ZONE 128

#define TRIES_MAX 1000
#define NAP_US 10000

/* Only a sanitizer's shadow is larger. */
#define MAPPING_MAX (256 * MIB)

static int open_memory(pid_t pid, int flags)
{
    AUTO_ARENA struct arena arena = {0};

    return open(arena_printf(&arena, "/proc/%d/mem", pid), flags | O_CLOEXEC);
}

/* A filter may kill only the first thread, whose end waitpid() tells once all have ended. */
static void end_other_threads(pid_t pid)
{
    int status = 0;

    kill(pid, SIGKILL);
    do
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status));
}

static bool step(pid_t pid, enum __ptrace_request request, struct user_regs_struct *registers)
{
    int status = 0;

    if (ptrace(request, pid, NULL, NULL) < 0 || waitpid(pid, &status, __WALL) != pid ||
        !WIFSTOPPED(status))
        return false;
    if (status >> 16 != PTRACE_EVENT_EXIT)
        return ptrace(PTRACE_GETREGS, pid, NULL, registers) == 0;
    end_other_threads(pid);
    return false;
}

bool takeover_begin(pid_t pid, struct takeover *takeover, struct error *err)
{
    if (ptrace(PTRACE_SEIZE, pid, NULL, (long)PTRACE_O_TRACEEXIT) < 0)
        return error_system(err, "this host does not let the check trace its own processes");
    *takeover = (struct takeover){pid, open_memory(pid, O_RDWR), {0}, 0};
    for (unsigned tries = 0; tries < TRIES_MAX && step(pid, PTRACE_INTERRUPT, &takeover->saved);
         tries++) {
        takeover->scratch = takeover->saved.rsp - RED_ZONE;
        if ((long)takeover->saved.orig_rax >= 0)
            return true;
        ptrace(PTRACE_CONT, pid, NULL, NULL);
        usleep(NAP_US);
    }
    return error_set(err, ERROR_FAILED, "the process %d waits in no system call", pid);
}

/* The call that was interrupted fails with EINTR. */
void takeover_end(struct takeover *takeover)
{
    if (!takeover->pid)
        return;
    takeover->saved.orig_rax = (unsigned long)-1;
    takeover->saved.rax = (unsigned long)-EINTR;
    ptrace(PTRACE_SETREGS, takeover->pid, NULL, &takeover->saved);
    ptrace(PTRACE_DETACH, takeover->pid, NULL, NULL);
    fd_close(&takeover->memory);
    takeover->pid = 0;
}

long takeover_call(struct takeover *takeover, long number, const long arguments[4])
{
    struct user_regs_struct registers = takeover->saved;

    registers.rip -= SYSCALL_INSTRUCTION_SIZE;
    registers.orig_rax = (unsigned long)-1;
    registers.rax = (unsigned long)number;
    registers.rdi = (unsigned long)arguments[0];
    registers.rsi = (unsigned long)arguments[1];
    registers.rdx = (unsigned long)arguments[2];
    registers.r10 = (unsigned long)arguments[3];
    registers.r8 = registers.r9 = 0;
    if (ptrace(PTRACE_SETREGS, takeover->pid, NULL, &registers) < 0)
        return -ESRCH;

    /* It stops on the way into the call, and on the way out. */
    for (int stops = 0; stops < 2; stops++)
        if (!step(takeover->pid, PTRACE_SYSCALL, &registers))
            return -ESRCH;
    return (long)registers.rax;
}

long takeover_put(struct takeover *takeover, const char *text)
{
    size_t size = strlen(text) + 1;

    takeover->scratch -= size;
    return pwrite(takeover->memory, text, size, (off_t)takeover->scratch) == (ssize_t)size
               ? (long)takeover->scratch
               : 0;
}

/* A line of `maps` starts "FROM-TO MODE". */
bool takeover_memory_holds(pid_t pid, struct bytes wanted)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer content = {0};
    AUTO_CLOSE int memory = open_memory(pid, O_RDONLY);
    struct strings lines = strings_split(&arena, watch_text(&arena, pid, "maps"), "\n");

    LIST_EACH (line, &lines) {
        char *rest = NULL;
        uint64_t from = strtoull(*line, &rest, 16);
        uint64_t size = strtoull(rest + 1, &rest, 16) - from;

        if (!text_starts_with(rest, " rw") || size > MAPPING_MAX)
            continue;
        ssize_t count = pread(memory, buffer_reserve(&content, size), size, (off_t)from);
        if (count > 0 && memmem(content.data, (size_t)count, wanted.data, wanted.size))
            return true;
    }
    return false;
}
