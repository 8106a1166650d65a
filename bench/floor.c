/* The least that a start can cost: makes a virtual machine, and runs one instruction in it. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/processor.h"

#define PAGE_BYTES 4096
#define HLT 0xf4

/* Where a processor starts, and where Intel keeps three pages for one in real mode. */
#define RESET_VECTOR 0xfffffff0
#define TSS_ADDRESS 0xfffbd000

int main(void)
{
    static _Alignas(PAGE_BYTES) uint8_t page[PAGE_BYTES] = {[RESET_VECTOR % PAGE_BYTES] = HLT};
    const struct kvm_userspace_memory_region memory = {
        .guest_phys_addr = RESET_VECTOR - RESET_VECTOR % PAGE_BYTES,
        .memory_size = sizeof page,
        .userspace_addr = (uintptr_t)page,
    };
    int kvm = processor_can_virtualize() ? open("/dev/kvm", O_RDWR | O_CLOEXEC) : -1;
    int machine = ioctl(kvm, KVM_CREATE_VM, 0);
    int cpu = ioctl(machine, KVM_CREATE_VCPU, 0);
    struct kvm_run *run = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, cpu, 0);

    if (run != MAP_FAILED && ioctl(machine, KVM_SET_TSS_ADDR, TSS_ADDRESS) == 0 &&
        ioctl(machine, KVM_SET_USER_MEMORY_REGION, &memory) == 0 && ioctl(cpu, KVM_RUN, 0) == 0 &&
        run->exit_reason == KVM_EXIT_HLT)
        return 0;
    fputs("KVM did not run the instruction\n", stderr);
    return 1;
}
