/* Saves and restores processors. The order of the calls matters, and each reason stands beside it.
 */
#include <inttypes.h>
#include <string.h>

#include "monitor/vm.h"

#define MSR_TSC 0x10
#define MSR_TSC_DEADLINE 0x6e0

#define LISTED_MSRS_MAX 1024

/* Some minutes of any processor's time. */
#define FAR_TICKS ((uint64_t)1 << 40)

struct one_msr {
    uint32_t count, padding;
    struct kvm_msr_entry entry;
};

static bool set_msr(const struct vcpu *vcpu, uint32_t index, uint64_t value, struct error *err)
{
    const struct one_msr msr = {1, .entry = {index, .data = value}};

    return ioctl(vcpu->fd, KVM_SET_MSRS, &msr) == 1 ||
           error_set(err, ERROR_FAILED, "KVM refuses %#" PRIx64 " for the register %#x", value,
                     index);
}

bool vcpu_add_to_msr(const struct vcpu *vcpu, uint32_t index, uint64_t bits, struct error *err)
{
    struct one_msr msr = {1, .entry.index = index};

    return kvm_do(vcpu->fd, KVM_GET_MSRS, &msr, err) &&
           set_msr(vcpu, index, msr.entry.data | bits, err);
}

/* Those of Hyper-V, of VMX and of the counters. Another kernel might not take them back. */
static bool is_of_hidden_feature(uint32_t index)
{
    return index >> 12 == 0x40000 || (index >= 0x480 && index <= 0x493) || index == 0x345;
}

bool vcpu_list_msrs(struct vm *vm, struct error *err)
{
    struct {
        uint32_t count, indexes[LISTED_MSRS_MAX];
    } listed = {.count = LISTED_MSRS_MAX};

    if (!kvm_do(MACHINE_FD_KVM, KVM_GET_MSR_INDEX_LIST, &listed, err))
        return false;
    for (uint32_t i = 0; i < listed.count; i++) {
        if (is_of_hidden_feature(listed.indexes[i]))
            continue;
        if (vm->msrs.count == STATE_MSRS_MAX)
            return error_set(err, ERROR_FAILED,
                             "this host's vCPUs have more state than can be saved");
        vm->msrs.entries[vm->msrs.count++].index = listed.indexes[i];
    }
    return true;
}

/* KVM stops at a register that this guest does not have. That one is left out. */
static bool save_msrs(const struct vcpu *vcpu, struct state_msrs *saved, struct error *err)
{
    const struct state_msrs *listed = &vcpu->vm->msrs;

    for (uint32_t next = 0; next < listed->count; next++) {
        struct state_msrs rest = {.count = listed->count - next};

        memcpy(rest.entries, listed->entries + next, rest.count * sizeof *rest.entries);
        int count = ioctl(vcpu->fd, KVM_GET_MSRS, &rest);
        if (count < 0)
            return error_system(err, "KVM refuses KVM_GET_MSRS");
        memcpy(saved->entries + saved->count, rest.entries, (size_t)count * sizeof *rest.entries);
        saved->count += (uint32_t)count;
        next += (uint32_t)count;
    }
    return true;
}

/* Reading the activity delivers a pending INIT or start-up, and any read may add to the events. */
bool vcpu_save(const struct vcpu *vcpu, struct state_cpu *saved, struct error *err)
{
    *saved = (struct state_cpu){0};
    return kvm_do(vcpu->fd, KVM_GET_MP_STATE, &saved->activity, err) &&
           kvm_do(vcpu->fd, KVM_GET_REGS, &saved->registers, err) &&
           kvm_do(vcpu->fd, KVM_GET_SREGS, &saved->special, err) &&
           kvm_do(vcpu->fd, KVM_GET_XCRS, &saved->xcrs, err) &&
           kvm_do(vcpu->fd, KVM_GET_XSAVE, saved->xsave, err) &&
           kvm_do(vcpu->fd, KVM_GET_DEBUGREGS, &saved->debug, err) &&
           kvm_do(vcpu->fd, KVM_GET_LAPIC, &saved->apic, err) &&
           save_msrs(vcpu, &saved->msrs, err) &&
           kvm_do(vcpu->fd, KVM_GET_VCPU_EVENTS, &saved->events, err);
}

static uint64_t find_msr(const struct state_msrs *msrs, uint32_t index)
{
    for (uint32_t i = 0; i < msrs->count; i++)
        if (msrs->entries[i].index == index)
            return msrs->entries[i].data;
    return 0;
}

/* Most are as after a reset, and KVM lets some of those be read but not set. */
static bool restore_msrs(const struct vcpu *vcpu, const struct state_msrs *saved, struct error *err)
{
    struct state_msrs fresh = {0};

    if (!save_msrs(vcpu, &fresh, err))
        return false;
    for (uint32_t i = 0; i < saved->count; i++) {
        const struct kvm_msr_entry *msr = &saved->entries[i];

        if (msr->index != MSR_TSC && msr->index != MSR_TSC_DEADLINE &&
            msr->data != find_msr(&fresh, msr->index) && !set_msr(vcpu, msr->index, msr->data, err))
            return false;
    }
    return true;
}

/*
 * The special registers say where the APIC is, and setting the registers drops a pending exception.
 * A deadline needs the APIC's mode and the TSC. If the timer fired between the reading of the APIC
 * and of the deadline, that is 0 and nothing else is left of it, so it then fires again.
 */
static bool restore(const struct vcpu *vcpu, const struct state_cpu *saved, uint64_t tsc,
                    struct error *err)
{
    uint64_t deadline = find_msr(&saved->msrs, MSR_TSC_DEADLINE);

    return kvm_do(vcpu->fd, KVM_SET_MP_STATE, &saved->activity, err) &&
           kvm_do(vcpu->fd, KVM_SET_REGS, &saved->registers, err) &&
           kvm_do(vcpu->fd, KVM_SET_SREGS, &saved->special, err) &&
           kvm_do(vcpu->fd, KVM_SET_XSAVE, saved->xsave, err) &&
           kvm_do(vcpu->fd, KVM_SET_XCRS, &saved->xcrs, err) &&
           kvm_do(vcpu->fd, KVM_SET_DEBUGREGS, &saved->debug, err) &&
           kvm_do(vcpu->fd, KVM_SET_LAPIC, &saved->apic, err) &&
           restore_msrs(vcpu, &saved->msrs, err) &&
           set_msr(vcpu, MSR_TSC_DEADLINE, deadline ? deadline : tsc, err) &&
           kvm_do(vcpu->fd, KVM_SET_VCPU_EVENTS, &saved->events, err);
}

/*
 * KVM takes a TSC that is within a second of the last one set as a wish to be in step with that. So
 * a far one comes first, lest a young guest's be ignored, and then all vCPUs get the same.
 */
static bool restore_counters(struct vm *vm, uint64_t khz, uint64_t tsc, struct error *err)
{
    bool has_other_rate = (uint64_t)ioctl(vm->cpus[0].fd, KVM_GET_TSC_KHZ, 0) != khz;

    for (unsigned i = 0; i < vm->cpu_count && has_other_rate; i++)
        if (!kvm_do(vm->cpus[i].fd, KVM_SET_TSC_KHZ, khz, err))
            return error_wrap(err, "the guest's processor ran at another rate");
    if (!set_msr(&vm->cpus[0], MSR_TSC, tsc + FAR_TICKS, err))
        return false;
    for (unsigned i = 0; i < vm->cpu_count; i++)
        if (!set_msr(&vm->cpus[i], MSR_TSC, tsc, err))
            return false;
    return true;
}

bool vcpus_restore(struct vm *vm, const struct state *state, struct error *err)
{
    uint64_t tsc = 0;

    for (unsigned i = 0; i < vm->cpu_count; i++)
        tsc = LARGER(tsc, find_msr(&state->cpus[i].msrs, MSR_TSC));
    if (!restore_counters(vm, state->head->tsc_khz, tsc, err))
        return false;
    for (unsigned i = 0; i < vm->cpu_count; i++)
        if (!restore(&vm->cpus[i], &state->cpus[i], tsc, err))
            return false;
    return true;
}
