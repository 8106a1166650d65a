/* The system call filter that closes before the guest's first instruction. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor/calls.h"
#include "monitor/vm.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_ONE_IF(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 1, 0)
#define SKIP_ONE_UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 0, 1)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

#define CALL(name) SKIP_ONE_UNLESS(SYS_##name), ALLOW,
#define IOCTL(request) SKIP_ONE_UNLESS(request), ALLOW,

/* clang-format off */
static struct sock_filter program[] = {
    LOAD(arch), SKIP_ONE_IF(AUDIT_ARCH_X86_64), KILL,
    LOAD(nr), MONITOR_RUNNING_CALLS(CALL) SKIP_ONE_IF(SYS_ioctl), KILL,
    /* The request's lower half, which is all that the kernel looks at. */
    LOAD(args[1]), MONITOR_RUNNING_IOCTLS(IOCTL) KILL,
};
/* clang-format on */

bool filter_close(struct error *err)
{
    const struct sock_fprog filter = {COUNT_OF(program), program};

    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0 ||
           error_system(err, "can't install a system call filter");
}
