/* What the gate gives up before it reads the guest's first byte. */
#include "launch/gate/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "guest/relay/link.h"

#define NOBODY 65534

/* Blocklists make some hosts files this large. */
#define HOSTS_MAX (64 * MIB)

/* Twice what every buffer of every stream would hold at the default cap on connections. */
#define MEMORY_MAX (2 * GIB)
#define DESCRIPTORS_MAX (LINK_STREAM_COUNT + 256)

#define HOSTS "/etc/hosts"

static bool write_file(const char *path, struct bytes content, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);

    if (fd < 0)
        return error_system(err, "can't write %s", path);
    return fd_write(fd, content.data, content.size, err);
}

/* Root needs no user namespace to make the others, and must not stay root inside one. */
static bool enter_namespaces(struct arena *arena, struct error *err)
{
    const int others = CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS;
    const char *uid_map = arena_printf(arena, "%d %u 1", NOBODY, geteuid());
    const char *gid_map = arena_printf(arena, "%d %u 1", NOBODY, getegid());

    if (geteuid() == 0 && unshare(others) == 0)
        return true;
    if (unshare(CLONE_NEWUSER | others) < 0)
        return error_system(err, "can't make namespaces");

    /* The maps belong to root while a process can't be dumped. */
    return prctl(PR_SET_DUMPABLE, 1) == 0 &&
           write_file("/proc/self/setgroups", bytes_of_text("deny"), err) &&
           write_file("/proc/self/uid_map", bytes_of_text(uid_map), err) &&
           write_file("/proc/self/gid_map", bytes_of_text(gid_map), err);
}

static bool replace_root(struct arena *arena, struct error *err)
{
    const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    struct bytes hosts = bytes_of_text("");

    if (file_exists(HOSTS) && !file_read(arena, HOSTS, HOSTS_MAX, &hosts, err))
        return false;
    umask(022);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("gate", "/etc", "tmpfs", flags, "mode=755") < 0 || chdir("/etc") < 0 ||
        syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0 ||
        mkdir("/etc", 0755) < 0)
        return error_system(err, "can't make an empty root");

    /* Even an empty one: without the file, c-ares 1.18 does not know localhost. */
    if (!write_file(HOSTS, hosts, err))
        return false;
    return mount(NULL, "/", NULL, MS_REMOUNT | MS_RDONLY | flags, NULL) == 0 ||
           error_system(err, "can't make the root read-only");
}

static bool drop_privileges(struct error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    /* EINVAL: this is the root of a user namespace that has no other id, not the host's. */
    if (geteuid() == 0 && !(setresgid(NOBODY, NOBODY, NOBODY) < 0 && errno == EINVAL) &&
        (getegid() != NOBODY || setgroups(0, NULL) < 0 || setresuid(NOBODY, NOBODY, NOBODY) < 0))
        return error_system(err, "can't stop being root");
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_system(err, "can't drop privileges");
    return true;
}

static bool set_limit(__rlimit_resource_t resource, rlim_t wanted, struct error *err)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max = SMALLER(limit.rlim_max, wanted);
        if (setrlimit(resource, &limit) == 0)
            return true;
    }
    return error_system(err, "can't set a resource limit");
}

bool confine_process(struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (!enter_namespaces(&arena, err) || !replace_root(&arena, err) || !drop_privileges(err) ||
        !set_limit(RLIMIT_CORE, 0, err) || !set_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX, err))
        return error_wrap(err, "confining the gate");
#ifdef HUTCH_SANITIZE
    /* The sanitizers reserve far more memory than this, and report on stderr. */
    return true;
#else
    return dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 && set_limit(RLIMIT_DATA, MEMORY_MAX, err);
#endif
}

/* With no bind, listen, execve, clone or kill among them. */
static const int plain_calls[] = {
    /* The event loop and its sockets. */
    SCMP_SYS(epoll_ctl),
    SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait),
    SCMP_SYS(read),
    SCMP_SYS(write),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(sendto),
    SCMP_SYS(connect),
    SCMP_SYS(accept4),
    SCMP_SYS(shutdown),
    SCMP_SYS(close),
    SCMP_SYS(getsockopt),
    SCMP_SYS(setsockopt),
    /* c-ares, which reads /etc/hosts. */
    SCMP_SYS(openat),
    SCMP_SYS(newfstatat),
    SCMP_SYS(fstat),
    SCMP_SYS(lseek),
    SCMP_SYS(writev),
    SCMP_SYS(getsockname),
    /* Memory, locks, time and randomness. */
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(getrandom),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(exit_group),
#ifdef HUTCH_SANITIZE
    SCMP_SYS(sigaltstack),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity),
#endif
};

/* Unix sockets are left out: the host's abstract ones are in this network namespace. */
static const struct {
    int call;
    struct scmp_arg_cmp condition;
} narrow_calls[] = {
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET, 0}},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET6, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_OFD_SETLK, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_GETFL, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFL, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFD, 0}},
    {SCMP_SYS(mmap), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {SCMP_SYS(mprotect), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
};

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

bool confine_system_calls(struct error *err)
{
    /* An error rather than death: libraries try optional calls. */
    CLEANUP(auto_seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter ? 0 : -ENOMEM;

    for (size_t i = 0; i < COUNT_OF(plain_calls) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0);
    for (size_t i = 0; i < COUNT_OF(narrow_calls) && result == 0; i++)
        result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, narrow_calls[i].call, 1,
                                        &narrow_calls[i].condition);
    errno = -(result == 0 ? seccomp_load(filter) : result);
    return errno == 0 || error_system(err, "can't filter the gate's system calls");
}
