/*
 * All that hutch-monitor may ask of the kernel. Its jail allows both halves of each list. Before
 * the guest's first instruction the monitor gives up the first half, and any other call then kills
 * it.
 */
#pragma once

#include <linux/kvm.h>

/* clang-format off */

/* libc's start, guest memory, threads, and the second filter. The jail adds clone() and prctl(),
 * for threads and for the program's name only. */
#define MONITOR_STARTING_CALLS(CALL) \
    CALL(execveat) CALL(arch_prctl) CALL(set_tid_address) CALL(set_robust_list) CALL(rseq) \
    CALL(brk) CALL(mmap) CALL(mprotect) CALL(munmap) CALL(madvise) CALL(lseek) \
    CALL(rt_sigaction) CALL(epoll_create1) CALL(seccomp)

#define MONITOR_RUNNING_CALLS(CALL) \
    /* The console, the ports and the supervisor. */ \
    CALL(epoll_wait) CALL(epoll_ctl) CALL(recvmsg) CALL(sendmsg) CALL(write) CALL(close) \
    /* Disks. */ \
    CALL(preadv) CALL(pwritev) CALL(fdatasync) CALL(fallocate) CALL(clock_gettime) \
    /* Locks, and the signal that brings a vCPU out of the guest. */ \
    CALL(futex) CALL(getpid) CALL(tgkill) CALL(rt_sigprocmask) CALL(rt_sigreturn) \
    CALL(restart_syscall) CALL(exit_group)

/* Making the machine, and giving it its first or its saved state. */
#define MONITOR_STARTING_IOCTLS(IOCTL) \
    IOCTL(KVM_GET_API_VERSION) IOCTL(KVM_CHECK_EXTENSION) IOCTL(KVM_GET_SUPPORTED_CPUID) \
    IOCTL(KVM_GET_MSR_INDEX_LIST) IOCTL(KVM_GET_VCPU_MMAP_SIZE) IOCTL(KVM_CREATE_VM) \
    IOCTL(KVM_ENABLE_CAP) IOCTL(KVM_SET_TSS_ADDR) IOCTL(KVM_SET_IDENTITY_MAP_ADDR) \
    IOCTL(KVM_CREATE_IRQCHIP) IOCTL(KVM_SET_USER_MEMORY_REGION) IOCTL(KVM_CREATE_VCPU) \
    IOCTL(KVM_SET_CPUID2) IOCTL(KVM_SET_TSC_KHZ) IOCTL(KVM_SET_CLOCK) IOCTL(KVM_SET_IRQCHIP) \
    IOCTL(KVM_SET_MP_STATE) IOCTL(KVM_SET_REGS) IOCTL(KVM_SET_SREGS) IOCTL(KVM_SET_XCRS) \
    IOCTL(KVM_SET_XSAVE) IOCTL(KVM_SET_DEBUGREGS) IOCTL(KVM_SET_LAPIC) IOCTL(KVM_SET_MSRS) \
    IOCTL(KVM_SET_VCPU_EVENTS)

/* Running it, and reading its state. */
#define MONITOR_RUNNING_IOCTLS(IOCTL) \
    IOCTL(KVM_RUN) IOCTL(KVM_IRQ_LINE) IOCTL(KVM_KVMCLOCK_CTRL) IOCTL(KVM_GET_DIRTY_LOG) \
    IOCTL(KVM_GET_TSC_KHZ) IOCTL(KVM_GET_CLOCK) IOCTL(KVM_GET_IRQCHIP) \
    IOCTL(KVM_GET_MP_STATE) IOCTL(KVM_GET_REGS) IOCTL(KVM_GET_SREGS) IOCTL(KVM_GET_XCRS) \
    IOCTL(KVM_GET_XSAVE) IOCTL(KVM_GET_DEBUGREGS) IOCTL(KVM_GET_LAPIC) IOCTL(KVM_GET_MSRS) \
    IOCTL(KVM_GET_VCPU_EVENTS)

/* clang-format on */
