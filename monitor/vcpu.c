/* Runs one of the guest's processors, and passes what it does to the devices. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor/devices/rule.h"
#include "monitor/vm.h"

bool vcpu_create(struct vm *vm, unsigned number, struct cpuid *cpuid, struct error *err)
{
    /* Or else KVM would serve its own interfaces even to a guest that was not offered them. */
    const struct kvm_enable_cap only_offered = {KVM_CAP_ENFORCE_PV_FEATURE_CPUID, .args = {1}};
    struct vcpu *vcpu = &vm->cpus[number];
    int size = ioctl(MACHINE_FD_KVM, KVM_GET_VCPU_MMAP_SIZE, 0);

    vcpu->vm = vm;
    vcpu->fd = ioctl(vm->fd, KVM_CREATE_VCPU, number);
    if (vcpu->fd < 0)
        return error_system(err, "KVM makes no vCPU");
    vcpu->run = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd, 0);
    if (vcpu->run == MAP_FAILED)
        return error_system(err, "can't map a vCPU");
    cpuid_number(cpuid, number);
    return kvm_do(vcpu->fd, KVM_SET_CPUID2, cpuid, err) &&
           kvm_do(vcpu->fd, KVM_ENABLE_CAP, &only_offered, err);
}

/* DATA is KVM's copy of what is written, and its room for what is read: at most 8 bytes. */
static void serve_access(struct vm *vm, bool is_port, struct access access, uint8_t *data)
{
    struct bus_errand errand;
    struct error err;

    memcpy(&access.value, data, access.size);
    pthread_mutex_lock(&vm->lock);
    if (is_port)
        errand = bus_access_port(&vm->bus, &access);
    else if (!bus_access_address(&vm->bus, &access, &errand, &err))
        threads_blame_guest(&err);
    disks_notify(vm, errand.disks);
    threads_unlock(vm);

    if (!access.is_write)
        memcpy(data, &access.value, access.size);
    /* The console is only for people. A byte is lost if nobody reads it before a pause. */
    if (errand.prints)
        (void)!write(MACHINE_FD_CONSOLE, data, 1);
}

static void serve_exit(struct vm *vm, struct kvm_run *run)
{
    struct error err;

    switch (run->exit_reason) {
    case KVM_EXIT_IO:
        /* For a string instruction, KVM puts up to a page of values behind the struct. */
        for (uint32_t i = 0; i < run->io.count; i++)
            serve_access(vm, true,
                         (struct access){run->io.port, run->io.size,
                                         run->io.direction == KVM_EXIT_IO_OUT, 0},
                         (uint8_t *)run + run->io.data_offset + (size_t)i * run->io.size);
        return;
    case KVM_EXIT_MMIO:
        serve_access(vm, false,
                     (struct access){run->mmio.phys_addr, run->mmio.len, run->mmio.is_write, 0},
                     run->mmio.data);
        return;
    case KVM_EXIT_SHUTDOWN:
        /* A triple fault, which is how the guest's kernel resets its machine. */
        _exit(EXIT_SUCCESS);
    case KVM_EXIT_INTERNAL_ERROR:
        rule_broken(&err, "it did what KVM can't emulate (case %u)", run->internal.suberror);
        threads_blame_guest(&err);
    case KVM_EXIT_FAIL_ENTRY:
        error_set(&err, ERROR_FAILED, "the processor won't enter the guest (reason %#llx)",
                  run->fail_entry.hardware_entry_failure_reason);
        threads_fail(&err);
    default:
        error_set(&err, ERROR_FAILED, "KVM stopped the guest (reason %u)", run->exit_reason);
        threads_fail(&err);
    }
}

/* KVM finishes an access in the next KVM_RUN. So a vCPU can be saved only after an interrupted one.
 */
void *vcpu_run(void *context)
{
    struct vcpu *vcpu = context;
    struct vm *vm = vcpu->vm;
    struct error err;

    do {
        pthread_mutex_lock(&vm->lock);
        threads_stand_by(vm);
        pthread_mutex_unlock(&vm->lock);
        while (ioctl(vcpu->fd, KVM_RUN, 0) == 0)
            serve_exit(vm, vcpu->run);
    } while (errno == EINTR || errno == EAGAIN);
    error_system(&err, "KVM can't run the guest");
    threads_fail(&err);
}
