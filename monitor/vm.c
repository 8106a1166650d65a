/* Makes the machine in KVM: its interrupt controllers, its RAM and its processors. */
#include "monitor/vm.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor/boot.h"

/* Intel needs four pages of the guest's address space for itself. These lie in the hole. */
#define IDENTITY_MAP_ADDRESS 0xfffbc000
#define TSS_ADDRESS 0xfffbd000

#define MSR_MISC_ENABLE 0x1a0
#define FAST_STRINGS 1

#define SLOTS 2 /* below the hole, and above */

#define NEED(name) {name, #name}

/* Linux has had all of these since 5.10. */
static const struct {
    long number;
    const char *name;
} capabilities[] = {
    NEED(KVM_CAP_IRQCHIP),        NEED(KVM_CAP_USER_MEMORY),
    NEED(KVM_CAP_SET_TSS_ADDR),   NEED(KVM_CAP_SET_IDENTITY_MAP_ADDR),
    NEED(KVM_CAP_EXT_CPUID),      NEED(KVM_CAP_TSC_DEADLINE_TIMER),
    NEED(KVM_CAP_IMMEDIATE_EXIT), NEED(KVM_CAP_MP_STATE),
    NEED(KVM_CAP_VCPU_EVENTS),    NEED(KVM_CAP_DEBUGREGS),
    NEED(KVM_CAP_XSAVE),          NEED(KVM_CAP_XCRS),
    NEED(KVM_CAP_ADJUST_CLOCK),   NEED(KVM_CAP_GET_TSC_KHZ),
    NEED(KVM_CAP_KVMCLOCK_CTRL),  NEED(KVM_CAP_ENFORCE_PV_FEATURE_CPUID),
};

static int capability(long number)
{
    return ioctl(MACHINE_FD_KVM, KVM_CHECK_EXTENSION, number);
}

static bool check_kvm(const struct vm *vm, struct error *err)
{
    if (ioctl(MACHINE_FD_KVM, KVM_GET_API_VERSION, 0) != KVM_API_VERSION)
        return error_set(err, ERROR_FAILED, "this host's KVM lacks version %d of its interface",
                         KVM_API_VERSION);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capability(capabilities[i].number) <= 0)
            return error_set(err, ERROR_FAILED, "this host's KVM lacks %s", capabilities[i].name);
    if (capability(KVM_CAP_MAX_VCPUS) < (int)vm->cpu_count)
        return error_set(err, ERROR_FAILED, "this host's KVM can't run %u vCPUs", vm->cpu_count);
    return capability(KVM_CAP_XSAVE2) <= (int)sizeof(struct kvm_xsave) ||
           error_set(err, ERROR_FAILED, "this host's vCPUs have more state than can be saved");
}

static bool enable_if_offered(const struct vm *vm, const struct kvm_enable_cap *wish,
                              struct error *err)
{
    return capability(wish->cap) <= 0 || kvm_do(vm->fd, KVM_ENABLE_CAP, wish, err);
}

/* All of it has to come before the first vCPU. */
static bool create_machine(struct vm *vm, struct error *err)
{
    /* Linux before 5.18 can only hide the counters, and with kvm.enable_pmu=0 there are none. */
    const struct kvm_enable_cap no_counters = {KVM_CAP_PMU_CAPABILITY,
                                               .args = {KVM_PMU_CAP_DISABLE}};
    /* On Intel's newer processors, this takes a core back from a guest that would wedge it. */
    const struct kvm_enable_cap watchdog = {KVM_CAP_X86_NOTIFY_VMEXIT,
                                            .args = {KVM_X86_NOTIFY_VMEXIT_ENABLED}};
    const uint64_t identity_map = IDENTITY_MAP_ADDRESS;

    vm->fd = (int)TEMP_FAILURE_RETRY(ioctl(MACHINE_FD_KVM, KVM_CREATE_VM, 0));
    if (vm->fd < 0)
        return error_system(err, "KVM makes no machine");
    return enable_if_offered(vm, &no_counters, err) && enable_if_offered(vm, &watchdog, err) &&
           kvm_do(vm->fd, KVM_SET_IDENTITY_MAP_ADDR, &identity_map, err) &&
           kvm_do(vm->fd, KVM_SET_TSS_ADDR, TSS_ADDRESS, err);
}

static struct kvm_userspace_memory_region slot_of(const struct memory *memory, uint32_t number)
{
    uint64_t low = SMALLER(memory->size, MEMORY_HOLE_START);

    return (struct kvm_userspace_memory_region){
        .slot = number,
        .flags = KVM_MEM_LOG_DIRTY_PAGES,
        .guest_phys_addr = number ? MEMORY_HOLE_END : 0,
        .memory_size = number ? memory->size - low : low,
        .userspace_addr = (uintptr_t)memory->bytes + (number ? low : 0),
    };
}

/* With a page on each side that nothing can touch. */
static void *map_zeros(uint64_t size)
{
    uint8_t *fenced = mmap(NULL, size + 2 * PAGE_BYTES, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return fenced != MAP_FAILED && mprotect(fenced + PAGE_BYTES, size, PROT_READ | PROT_WRITE) == 0
               ? fenced + PAGE_BYTES
               : NULL;
}

static bool create_memory(struct vm *vm, struct error *err)
{
    struct memory *memory = &vm->bus.memory;
    uint64_t words = memory_set_words(memory->size);

    if (!(memory->bytes = map_zeros(memory->size)) ||
        !(memory->written = map_zeros((2 + MONITOR_LAYERS_MAX) * words * sizeof(uint64_t))) ||
        madvise(memory->bytes, memory->size, MADV_DONTDUMP) < 0)
        return error_system(err, "can't make the guest's memory");
    vm->spare_pages = memory->written + words;
    for (size_t i = 0; i < MONITOR_LAYERS_MAX; i++)
        vm->layers.pages[i] = memory->written + (2 + i) * words;

    /* KVM records writes by small pages, so large ones would only take more of the host. */
    madvise(memory->bytes, memory->size, MADV_NOHUGEPAGE);
    for (uint32_t i = 0; i < SLOTS; i++) {
        struct kvm_userspace_memory_region slot = slot_of(memory, i);
        if (slot.memory_size > 0 && !kvm_do(vm->fd, KVM_SET_USER_MEMORY_REGION, &slot, err))
            return false;
    }
    return true;
}

bool vm_create(struct vm *vm, struct error *err)
{
    struct cpuid cpuid = {.count = CPUID_ENTRIES_MAX};

    if (!check_kvm(vm, err) || !create_machine(vm, err) || !create_memory(vm, err) ||
        !kvm_do(vm->fd, KVM_CREATE_IRQCHIP, 0, err) ||
        !kvm_do(MACHINE_FD_KVM, KVM_GET_SUPPORTED_CPUID, &cpuid, err))
        return false;
    cpuid_narrow(&cpuid, vm->cpu_count);
    cpuid_list_features(&cpuid, vm->features);
    for (unsigned i = 0; i < vm->cpu_count; i++)
        if (!vcpu_create(vm, i, &cpuid, err))
            return false;
    return vcpu_list_msrs(vm, err);
}

bool vm_map_file(int fd, struct bytes *file_out, struct error *err)
{
    off_t size = lseek(fd, 0, SEEK_END);
    const char *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);

    *file_out = (struct bytes){data, (size_t)size};
    return data != MAP_FAILED || error_system(err, "can't map a file");
}

bool vm_boot(struct vm *vm, const char *arguments, struct error *err)
{
    struct bytes kernel;
    struct kvm_regs registers;
    struct kvm_sregs special;

    if (!vm_map_file(MACHINE_FD_KERNEL, &kernel, err) ||
        !boot_load(&vm->bus, kernel, arguments, &registers, err) ||
        !mp_table_write(&vm->bus.memory, vm->cpu_count, err) ||
        !kvm_do(vm->cpus[0].fd, KVM_GET_SREGS, &special, err))
        return false;
    munmap((void *)kernel.data, kernel.size);

    /* As firmware would. Without it, Linux on Intel copies memory the slow way. */
    for (unsigned i = 0; i < vm->cpu_count; i++)
        if (!vcpu_add_to_msr(&vm->cpus[i], MSR_MISC_ENABLE, FAST_STRINGS, err))
            return false;
    boot_set_mode(&special);
    return kvm_do(vm->cpus[0].fd, KVM_SET_SREGS, &special, err) &&
           kvm_do(vm->cpus[0].fd, KVM_SET_REGS, &registers, err);
}

/* KVM starts its record anew, so what it gave is kept even if the next slot fails. */
bool vm_list_written(struct vm *vm, struct error *err)
{
    struct memory *memory = &vm->bus.memory;

    for (uint32_t i = 0; i < SLOTS && slot_of(memory, i).memory_size > 0; i++) {
        const struct kvm_dirty_log log = {.slot = i, .dirty_bitmap = vm->spare_pages};
        uint64_t *written = memory->written + i * memory_set_words(MEMORY_HOLE_START);

        if (!kvm_do(vm->fd, KVM_GET_DIRTY_LOG, &log, err))
            return false;
        for (uint64_t word = 0; word < memory_set_words(slot_of(memory, i).memory_size); word++)
            written[word] |= vm->spare_pages[word];
    }
    return true;
}
