/* Starts the threads, makes them stand still, and ends the process. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "monitor/vm.h"

/* It does nothing but cut KVM_RUN short. */
#define KICK SIGUSR1

/* A thread holds a request and an error or two. Small stacks leave RLIMIT_DATA to the guest. */
#define STACK_BYTES ((size_t)128 << 10)

static void hear_kick(int number)
{
    (void)number;
}

bool threads_start(struct vm *vm, struct error *err)
{
    const struct sigaction kick = {.sa_handler = hear_kick};
    pthread_attr_t attributes;
    pthread_t disks;

    /* With the other two caught, a write fails that nobody reads, or that is past a limit. */
    if (sigaction(KICK, &kick, NULL) < 0 || sigaction(SIGPIPE, &kick, NULL) < 0 ||
        sigaction(SIGXFSZ, &kick, NULL) < 0)
        return error_system(err, "can't catch signals");
    vm->is_paused = true;
    vm->busy_threads = vm->cpu_count + (vm->bus.disk_count > 1);
    pthread_attr_init(&attributes);
    int fault = pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (!fault && vm->bus.disk_count > 1)
        fault = pthread_create(&disks, &attributes, disks_run, vm);
    for (unsigned i = 0; i < vm->cpu_count && !fault; i++)
        fault = pthread_create(&vm->cpus[i].thread, &attributes, vcpu_run, &vm->cpus[i]);
    errno = fault;
    if (fault)
        return error_system(err, "can't start a thread");

    /* A new thread makes calls that the filter is about to forbid. */
    threads_pause(vm);
    return true;
}

void threads_pause(struct vm *vm)
{
    pthread_mutex_lock(&vm->lock);
    for (unsigned i = 0; i < vm->cpu_count && !vm->is_paused; i++) {
        /* The flag is for a thread that is on its way in, and would miss the signal. */
        __atomic_store_n(&vm->cpus[i].run->immediate_exit, 1, __ATOMIC_SEQ_CST);
        pthread_kill(vm->cpus[i].thread, KICK);
    }
    vm->is_paused = true;
    pthread_cond_signal(&vm->disks_called);
    while (vm->busy_threads > 0)
        pthread_cond_wait(&vm->stood_still, &vm->lock);
    pthread_mutex_unlock(&vm->lock);
}

void threads_resume(struct vm *vm)
{
    struct error err;

    pthread_mutex_lock(&vm->lock);
    for (unsigned i = 0; i < vm->cpu_count && vm->is_paused; i++) {
        vm->cpus[i].run->immediate_exit = 0;
        /* So that the guest takes the gap for no lockup. It fails for one that has no clock yet. */
        ioctl(vm->cpus[i].fd, KVM_KVMCLOCK_CTRL, 0);
    }

    /* Whatever came meanwhile, or waited when the guest was saved. */
    disks_notify(vm, (1U << vm->bus.disk_count) - 1);
    if (!ports_serve(&vm->bus.ports, &vm->bus.memory, (struct virtio_event){.queues = UINT32_MAX},
                     &err))
        threads_blame_guest(&err);
    vm->is_paused = false;
    pthread_cond_broadcast(&vm->resumed);
    threads_unlock(vm);
}

void threads_stand_by(struct vm *vm)
{
    if (!vm->is_paused)
        return;
    vm->busy_threads--;
    pthread_cond_signal(&vm->stood_still);
    while (vm->is_paused)
        pthread_cond_wait(&vm->resumed, &vm->lock);
    vm->busy_threads++;
}

/*
 * KVM sees no edge in a pulse that starts within another, so they are sent with the lock. An
 * irqfd's interrupt could still be on its way when the machine is saved.
 */
void threads_unlock(struct vm *vm)
{
    struct error err;

    for (uint32_t lines = bus_take_interrupts(&vm->bus); lines; lines &= lines - 1) {
        const struct kvm_irq_level high = {.irq = (uint32_t)__builtin_ctz(lines), .level = 1};
        const struct kvm_irq_level low = {.irq = high.irq};

        if (!kvm_do(vm->fd, KVM_IRQ_LINE, &high, &err) || !kvm_do(vm->fd, KVM_IRQ_LINE, &low, &err))
            threads_fail(&err);
    }
    pthread_mutex_unlock(&vm->lock);
}

void threads_blame_guest(struct error *err)
{
    error_record_context(err, "the guest broke a rule");
    threads_fail(err);
}

/* No message holds a guest's text. */
void threads_fail(const struct error *err)
{
    char line[sizeof err->message + 32];

    snprintf(line, sizeof line, "hutch-monitor: %s\n", err->message);
    (void)!write(STDERR_FILENO, line, strlen(line));
    _exit(EXIT_FAILURE);
}
