/* QEMU as a monitor: its files, its system calls, its memory, and its counts of the disks. */
#include "launch/monitor/qemu/qemu.h"

#include <limits.h>
#include <linux/kvm.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/monitor/qemu/qmp.h"
#include "verify/monitor_choice.h"

#define PROGRAM "qemu-system-x86_64"

/* Taken if they exist: the loader's cache, and the emulator where a distribution has a module. */
static const struct host_need optional_files[] = {
    {"library", "/etc/ld.so.cache", false},
    {"module", "lib/x86_64-linux-gnu/qemu/accel-tcg-x86_64.so", false},
    {"module", "lib64/qemu/accel-tcg-x86_64.so", false},
    {"module", "lib/qemu/accel-tcg-x86_64.so", false},
};

#define IOCTL_TYPE_MASK (_IOC_TYPEMASK << _IOC_TYPESHIFT)

/*
 * Nothing here makes a socket, a process, a namespace or a mount. QEMU and libc fall back when
 * io_uring, clone3 and the NUMA calls are missing.
 */
static const struct filter_rule monitor_calls[] = {
    /* The event loop, and the descriptors that QEMU was given. */
    {.calls = "ppoll poll futex read readv write writev recvmsg sendmsg getsockname getpeername "
              "getsockopt shutdown eventfd2 signalfd4 pipe2 epoll_create1 epoll_ctl epoll_wait "
              "fcntl dup close"},
    /* Disks. */
    {.calls = "pread64 preadv pwrite64 pwritev lseek fdatasync fallocate fstatfs"},
    /* The loader and the firmware. Once it has started, QEMU's own sandbox takes execve away. */
    {.calls = "execve openat access newfstatat fstat readlink getcwd arch_prctl prlimit64 uname "
              "sysinfo getrandom seccomp"},
    {.calls = "brk mmap mprotect mremap munmap madvise"},
    {.calls = "clock_gettime clock_nanosleep gettimeofday restart_syscall"},
    /* Threads, and signals between them. */
    {.calls = "set_tid_address set_robust_list rseq getpid gettid sched_getaffinity sched_yield "
              "membarrier rt_sigaction rt_sigprocmask rt_sigreturn tgkill exit exit_group"},
    FILTER_THREADS_ONLY,
    /* Above all not PR_SET_PDEATHSIG, which ties the monitor to its supervisor. */
    {"prctl", {0, SCMP_CMP_EQ, PR_SET_NO_NEW_PRIVS, 0}},
    {"prctl", {0, SCMP_CMP_EQ, PR_SET_TIMERSLACK, 0}},
    {"ioctl", {1, SCMP_CMP_EQ, FIONBIO, 0}},
};

/* From QEMU 7.2: accel/kvm/kvm-all.c, target/i386/kvm/kvm.c and softmmu/cpus.c. */
static const struct filter_rule kvm_calls[] = {
    {"ioctl", {1, SCMP_CMP_MASKED_EQ, IOCTL_TYPE_MASK, KVMIO << _IOC_TYPESHIFT}},
    /* kvm_eat_signals() drains the signal that kicks a vCPU out of the guest. */
    {.calls = "rt_sigtimedwait rt_sigpending"},
    /* qemu_init_sigbus() asks to hear of faulty memory early, to pass that on to the guest. */
    {"prctl", {0, SCMP_CMP_EQ, PR_MCE_KILL, 0}},
};

const char *qemu_file(struct arena *arena, const char *program, const char *name)
{
    return path_join(arena, path_parent(arena, path_parent(arena, program)), name);
}

static bool list_files(struct arena *arena, struct host_needs *needs, struct error *err)
{
    const char *found = process_find(arena, PROGRAM);
    char real[PATH_MAX];

    if (!found || !realpath(found, real))
        return error_set(err, ERROR_MISSING, PROGRAM " is not installed") ||
               error_help(err, "install QEMU: qemu-system-x86 on Debian and Ubuntu, "
                               "qemu-system-x86-core on Fedora");
    *needs = (struct host_needs){0};
    *list_push(arena, needs) = (struct host_need){"monitor", arena_text(arena, real), true};
    *list_push(arena, needs) =
        (struct host_need){"firmware", qemu_file(arena, real, QEMU_FIRMWARE), false};
    *list_push(arena, needs) =
        (struct host_need){"firmware", qemu_file(arena, real, QEMU_PVH_ROM), false};
    for (size_t i = 0; i < COUNT_OF(optional_files); i++) {
        const char *path = qemu_file(arena, real, optional_files[i].path);
        if (file_exists(path))
            *list_push(arena, needs) = (struct host_need){optional_files[i].role, path, false};
    }
    return true;
}

static struct filter_rules list_calls(struct arena *arena, bool uses_kvm)
{
    struct filter_rules calls = {0};

    for (size_t i = 0; i < COUNT_OF(monitor_calls); i++)
        *list_push(arena, &calls) = monitor_calls[i];
    for (size_t i = 0; uses_kvm && i < COUNT_OF(kvm_calls); i++)
        *list_push(arena, &calls) = kvm_calls[i];
    return calls;
}

static uint64_t allowance(uint64_t ram, bool emulate, uint64_t *full_out)
{
    uint64_t translation = emulate ? QEMU_TRANSLATION_MEMORY : 0;

    *full_out = ram + translation / 2;
    return machine_allowance(ram) + translation;
}

static uint64_t add_counts(uint64_t sum, const cJSON *stats, const char *first, const char *second)
{
    uint64_t counts[2] = {0};
    struct error ignored;

    if (json_need_number(stats, first, &counts[0], &ignored) &&
        json_need_number(stats, second, &counts[1], &ignored))
        sum += counts[0] + counts[1];
    return SMALLER(sum, UNITS_MAX);
}

static bool count_disks(struct monitor_control *control, unsigned patience_seconds,
                        struct disk_counts *counts_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct qmp_request request = {"query-blockstats", .seconds = patience_seconds};
    struct disk_counts sums = {0};
    const cJSON *devices = NULL;

    if (!qmp_ask(&arena, control, &request, &devices, err))
        return false;
    JSON_EACH (device, devices) {
        const cJSON *stats = json_get(device, "stats");
        if (text_equal(json_text(device, "node-name"), "root"))
            continue;
        sums.bytes = add_counts(sums.bytes, stats, "rd_bytes", "wr_bytes");
        sums.operations = add_counts(sums.operations, stats, "rd_operations", "wr_operations");
        sums.failed_writes = add_counts(sums.failed_writes, stats, "failed_wr_operations",
                                        "failed_flush_operations");
    }
    *counts_out = sums;
    return true;
}

const struct monitor_kind monitor_qemu = {
    .name = MONITOR_NAME_QEMU,
    .title = "QEMU",
    .list_files = list_files,
    .list_calls = list_calls,
    .allowance = allowance,
    .arguments = qemu_arguments,
    .list_features = qemu_list_features,
    .pause = qemu_pause,
    .resume = qemu_resume,
    .save = qemu_save,
    .restore = qemu_restore,
    .count_disks = count_disks,
};
