/* Writes a paused machine to a pipe, and takes one up from a sealed file. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor/vm.h"

static const uint8_t zeros[PAGE_BYTES];

static bool put(int pipe, const void *data, uint64_t size, struct error *err)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(pipe, (const uint8_t *)data + done, size - done));
        if (count < 0)
            return error_system(err, "can't hand over the guest's state");
        done += (uint64_t)count;
    }
    return true;
}

/* Of the pages that the guest was restored with or has written, `used` keeps those with content. */
static bool list_used(struct vm *vm, struct error *err)
{
    const struct memory *memory = &vm->bus.memory;

    if (!vm_list_written(vm, err))
        return false;
    for (uint64_t word = 0; word < memory_set_words(memory->size); word++) {
        for (uint64_t bits = memory->written[word]; bits; bits &= bits - 1) {
            uint64_t bit = (uint64_t)__builtin_ctzll(bits);
            bool is_used =
                memcmp(memory->bytes + (64 * word + bit) * PAGE_BYTES, zeros, PAGE_BYTES) != 0;

            vm->used[word] = (vm->used[word] & ~((uint64_t)1 << bit)) | (uint64_t)is_used << bit;
        }
    }
    return true;
}

/* The clock comes last, so that it is later than all that the processors have seen. */
static bool read_machine(struct vm *vm, struct state_head *head, struct state_cpu *cpus,
                         struct error *err)
{
    struct kvm_clock_data clock = {0};

    state_describe(&vm->bus, vm->cpu_count, head);
    for (unsigned i = 0; i < vm->cpu_count; i++)
        if (!vcpu_save(&vm->cpus[i], &cpus[i], err))
            return false;
    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++) {
        head->irqchips[i].chip_id = i;
        if (!kvm_do(vm->fd, KVM_GET_IRQCHIP, &head->irqchips[i], err))
            return false;
    }
    if (!kvm_do(vm->fd, KVM_GET_CLOCK, &clock, err))
        return false;
    head->clock_ns = clock.clock;
    head->tsc_khz = (uint32_t)ioctl(vm->cpus[0].fd, KVM_GET_TSC_KHZ, 0);
    return true;
}

bool snapshot_save(struct vm *vm, int pipe, struct error *err)
{
    static struct state_cpu cpus[MACHINE_CPUS_MAX];
    static struct state_run runs[STATE_RUNS_MAX];
    const struct memory *memory = &vm->bus.memory;
    struct state_head head;

    if (!read_machine(vm, &head, cpus, err) || !list_used(vm, err))
        return false;
    head.run_count = state_list_runs(vm->used, memory->size, runs);

    uint64_t cpus_size = vm->cpu_count * sizeof *cpus, runs_size = head.run_count * sizeof *runs;
    if (!put(pipe, &head, sizeof head, err) || !put(pipe, cpus, cpus_size, err) ||
        !put(pipe, runs, runs_size, err) ||
        !put(pipe, zeros, state_pages_offset(&head) - sizeof head - cpus_size - runs_size, err))
        return false;
    for (uint32_t i = 0; i < head.run_count; i++)
        if (!put(pipe, memory->bytes + runs[i].first * PAGE_BYTES, runs[i].count * PAGE_BYTES, err))
            return false;
    return true;
}

/* A page is shared with the file, and with every guest that maps it, until it is written. */
static bool map_pages(struct vm *vm, const struct state *state, struct error *err)
{
    const struct memory *memory = &vm->bus.memory;
    uint64_t offset = state->pages_offset;

    for (uint32_t i = 0; i < state->head->run_count; i++) {
        const struct state_run *run = &state->runs[i];

        if (mmap(memory->bytes + run->first * PAGE_BYTES, run->count * PAGE_BYTES,
                 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, MACHINE_FD_MEMORY,
                 (off_t)offset) == MAP_FAILED)
            return error_system(err, "can't map the guest's memory");
        offset += run->count * PAGE_BYTES;
        for (uint64_t page = run->first; page < (uint64_t)run->first + run->count; page++)
            vm->used[page / 64] |= (uint64_t)1 << page % 64;
    }
    return madvise(memory->bytes, memory->size, MADV_DONTDUMP) == 0 ||
           error_system(err, "can't map the guest's memory");
}

/* The memory comes first, since KVM writes the time into it, and then the APICs that lines lead to.
 */
static bool take_up(struct vm *vm, const struct state *state, struct error *err)
{
    const struct kvm_clock_data clock = {.clock = state->head->clock_ns};

    if (!map_pages(vm, state, err) || !vcpus_restore(vm, state, err))
        return false;
    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++)
        if (!kvm_do(vm->fd, KVM_SET_IRQCHIP, &state->head->irqchips[i], err))
            return false;
    return kvm_do(vm->fd, KVM_SET_CLOCK, &clock, err);
}

bool snapshot_restore(struct vm *vm, struct error *err)
{
    struct bytes file;
    struct state state;

    if (!vm_map_file(MACHINE_FD_MEMORY, &file, err) ||
        !state_read(file, &vm->bus, vm->cpu_count, &state, err) || !take_up(vm, &state, err))
        return error_wrap(err, "can't take up the saved machine");
    munmap((void *)file.data, file.size);
    return true;
}
