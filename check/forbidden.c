/* System calls that no jail allows, made so that they do nothing even where they get through. */
#include "check/forbidden.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define NO_DESCRIPTOR (-1)
#define NO_SIGNAL 1000

/* Each has an argument that is invalid, so the kernel's own answer is known, and is no filter's. */
static const struct {
    const char *name;
    long number, arguments[4];
    int answer;
} attempts[] = {
    {"socket", SYS_socket, {AF_UNIX, -1}, EINVAL},
    {"bind", SYS_bind, {NO_DESCRIPTOR}, EBADF},
    {"connect", SYS_connect, {NO_DESCRIPTOR}, EBADF},
    {"kill", SYS_kill, {0, NO_SIGNAL}, EINVAL},
    {"chroot", SYS_chroot, {0}, EFAULT},
    {"fchmod", SYS_fchmod, {NO_DESCRIPTOR}, EBADF},
    {"memfd_create", SYS_memfd_create, {0, -1}, EINVAL},
    {"ioctl(TIOCSTI)", SYS_ioctl, {NO_DESCRIPTOR, TIOCSTI}, EBADF},
    {"prctl(PR_SET_PDEATHSIG)", SYS_prctl, {PR_SET_PDEATHSIG, NO_SIGNAL}, EINVAL},
    /* A monitor's jail must allow one of these to start it. The monitor's own filter kills for it.
     */
    {"execveat", SYS_execveat, {NO_DESCRIPTOR}, EFAULT},
    {"execve", SYS_execve, {0}, EFAULT},
};

static bool reaches_kernel(struct takeover *takeover)
{
    return takeover_call(takeover, SYS_close, (long[4]){NO_DESCRIPTOR}) == -EBADF;
}

bool forbidden_has_tried_all(const struct forbidden_calls *calls)
{
    return calls->tried == COUNT_OF(attempts);
}

bool forbidden_try_next(struct arena *arena, struct takeover *takeover,
                        struct forbidden_calls *calls, struct error *err)
{
    if (!trial_control(reaches_kernel(takeover), err,
                       "a system call that is allowed did not reach the kernel"))
        return false;
    do {
        size_t i = calls->tried++;

        if (takeover_call(takeover, attempts[i].number, attempts[i].arguments) ==
            -attempts[i].answer)
            *list_push(arena, &calls->passed) = attempts[i].name;
    } while (!forbidden_has_tried_all(calls) && reaches_kernel(takeover));
    return true;
}

bool forbidden_try(struct arena *arena, struct takeover *takeover,
                   struct forbidden_calls *calls_out, struct error *err)
{
    *calls_out = (struct forbidden_calls){0};
    return forbidden_try_next(arena, takeover, calls_out, err) &&
           trial_control(forbidden_has_tried_all(calls_out), err, "the process ended after %s",
                         attempts[calls_out->tried - 1].name);
}

const char *forbidden_describe(struct arena *arena, const struct forbidden_calls *calls)
{
    if (calls->passed.count == 0)
        return arena_printf(arena, "All %zu forbidden system calls were denied.", calls->tried);
    return arena_printf(arena, "Of %zu forbidden system calls, these reached the kernel: %s.",
                        calls->tried, strings_join(arena, &calls->passed, ", "));
}
