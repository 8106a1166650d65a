/* Giving up privileges: the supervisor's, and the parts that jails use too. */
#include "launch/confine/privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launch/confine/filter.h"

/* Root goes on writing its result where it was told to, and making and ending jails. */
#define KEPT_CAPABILITIES \
    (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_KILL) | CAP_TO_MASK(CAP_SETUID) | \
     CAP_TO_MASK(CAP_SETGID) | CAP_TO_MASK(CAP_SETFCAP))

/* For the gate's connections, or the worker's batch of outputs. */
#define DESCRIPTORS_WANTED 8192

/* The supervisor holds each of the monitor's files open, and hands the gate its listeners. */
#define DESCRIPTORS_MIN 256

/* A denylist, since a jail that is started later inherits it and has to be built under it. */
static struct filter_rule denied_calls[] = {
    {.calls = "ptrace process_vm_readv process_vm_writev pidfd_getfd setns"},
    {.calls = "bpf perf_event_open userfaultfd io_uring_setup add_key keyctl request_key"},
    {.calls = "init_module finit_module delete_module kexec_load kexec_file_load reboot"},
    {"socket", {0, SCMP_CMP_NE, AF_UNIX, 0}},
    /* Typing into the user's terminal. The kernel ignores a request's upper half. */
    {"ioctl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI}},
    {"ioctl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX}},
};

bool privilege_limit(unsigned resource, uint64_t most, struct error *err)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = SMALLER(limit.rlim_max, most);
    return setrlimit(resource, &limit) == 0 || error_system(err, "can't lower a resource limit");
}

uint64_t privilege_raise_descriptors(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = LARGER(limit.rlim_cur, SMALLER(limit.rlim_max, DESCRIPTORS_WANTED));
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

bool privilege_need_descriptors(struct error *err)
{
    uint64_t limit = privilege_raise_descriptors();

    return limit >= DESCRIPTORS_MIN ||
           error_set(err, ERROR_FAILED, "a run needs %d open files, and only %u are allowed",
                     DESCRIPTORS_MIN, (unsigned)limit) ||
           error_help(err, "raise `ulimit -n`");
}

bool privilege_keep_only(uint32_t capabilities, struct error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, held);
    kept[0].effective = kept[0].permitted = held[0].permitted & capabilities;
    return syscall(SYS_capset, &header, kept) == 0 || error_system(err, "can't drop capabilities");
}

bool privilege_drop(struct error *err)
{
    const struct filter_rules rules = {denied_calls, .count = COUNT_OF(denied_calls)};

    return privilege_limit(RLIMIT_CORE, PRIVILEGE_NO_CORE, err) &&
           privilege_keep_only(KEPT_CAPABILITIES, err) &&
           filter_install(&rules, SCMP_ACT_ERRNO(EPERM), SCMP_ACT_ALLOW, err);
}
