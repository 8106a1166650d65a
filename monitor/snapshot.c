/* Writes a paused machine to a pipe, and takes one up from sealed files. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor/vm.h"

/* Each may split another in two, and Linux allows a process 65,530. */
#define MAPPINGS_MAX 24000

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

static bool put_runs(int pipe, const uint64_t *pages, uint64_t ram, struct error *err)
{
    struct state_run batch[PAGE_BYTES / sizeof(struct state_run)];
    struct state_run run = {0};
    size_t count = 0;

    do {
        for (count = 0; count < COUNT_OF(batch) && state_next_run(pages, ram, &run); count++)
            batch[count] = run;
        if (!put(pipe, batch, count * sizeof run, err))
            return false;
    } while (count == COUNT_OF(batch));
    return true;
}

bool snapshot_save(struct vm *vm, const struct monitor_request *request, int pipe,
                   struct error *err)
{
    static const uint8_t zeros[PAGE_BYTES];
    static struct state_cpu cpus[MACHINE_CPUS_MAX];
    struct memory *memory = &vm->bus.memory;
    const uint64_t *pages = vm->spare_pages;
    struct state_head head;

    /* Whatever fails, the answer counts a new layer, as the supervisor expects. */
    bool is_read = read_machine(vm, &head, cpus, err) && vm_list_written(vm, err);
    if (request->verb == MONITOR_SAVE_LAYER)
        pages = layers_push(&vm->layers, request->layers, memory);
    else
        layers_list_used(&vm->layers, memory, vm->spare_pages);
    if (!is_read)
        return false;
    for (struct state_run run = {0}; state_next_run(pages, memory->size, &run);)
        head.run_count++;

    uint64_t cpus_size = vm->cpu_count * sizeof *cpus;
    uint64_t size = sizeof head + cpus_size + head.run_count * sizeof(struct state_run);
    if (!put(pipe, &head, sizeof head, err) || !put(pipe, cpus, cpus_size, err) ||
        !put_runs(pipe, pages, memory->size, err) ||
        !put(pipe, zeros, state_pages_offset(&head) - size, err))
        return false;
    for (struct state_run run = {0}; state_next_run(pages, memory->size, &run);)
        if (!put(pipe, memory->bytes + run.first * PAGE_BYTES, run.count * PAGE_BYTES, err))
            return false;
    return true;
}

struct layer_file {
    int fd;
    struct bytes content;
    struct state state;
};

/* Runs of fewer pages than this are copied, so that the others are few enough to be mapped. */
static uint64_t find_shortest_mapping(const struct layer_file *files, unsigned count)
{
    for (uint64_t shortest = 1;; shortest *= 2) {
        uint64_t mappings = 0;

        for (const struct layer_file *file = files; file < files + count; file++)
            for (uint32_t i = 0; i < file->state.head->run_count; i++)
                mappings += file->state.runs[i].count >= shortest;
        if (mappings <= MAPPINGS_MAX)
            return shortest;
    }
}

/* A page is shared with the file, and with every guest that maps it, until it is written. */
static bool map_pages(const struct memory *memory, const struct layer_file *file, uint64_t shortest,
                      uint64_t *pages_out)
{
    uint64_t offset = file->state.pages_offset;

    for (uint32_t i = 0; i < file->state.head->run_count; i++) {
        const struct state_run *run = &file->state.runs[i];
        uint8_t *place = memory->bytes + run->first * PAGE_BYTES;
        uint64_t size = run->count * PAGE_BYTES;

        if (run->count < shortest)
            memcpy(place, file->content.data + offset, size);
        else if (mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
                      file->fd, (off_t)offset) == MAP_FAILED)
            return false;
        offset += size;
        for (uint64_t page = run->first; page < (uint64_t)run->first + run->count; page++)
            pages_out[page / 64] |= (uint64_t)1 << page % 64;
    }
    return true;
}

static bool map_layers(struct vm *vm, const struct layer_file *files, struct error *err)
{
    const struct memory *memory = &vm->bus.memory;
    uint64_t shortest = find_shortest_mapping(files, vm->layers.count);
    bool is_mapped = true;

    for (unsigned i = 0; i < vm->layers.count; i++)
        is_mapped = is_mapped && map_pages(memory, &files[i], shortest, vm->layers.pages[i]);
    return (is_mapped && madvise(memory->bytes, memory->size, MADV_DONTDUMP) == 0) ||
           error_system(err, "can't map the guest's memory");
}

/* The memory comes first, since KVM writes the time into it, and then the APICs that lines lead to.
 */
static bool take_up(struct vm *vm, const struct layer_file *files, struct error *err)
{
    const struct state *state = &files[vm->layers.count - 1].state;
    const struct kvm_clock_data clock = {.clock = state->head->clock_ns};

    if (!map_layers(vm, files, err) || !vcpus_restore(vm, state, err))
        return false;
    for (uint32_t i = 0; i < STATE_IRQCHIPS; i++)
        if (!kvm_do(vm->fd, KVM_SET_IRQCHIP, &state->head->irqchips[i], err))
            return false;
    return kvm_do(vm->fd, KVM_SET_CLOCK, &clock, err);
}

/* Each layer sets all of the devices, so they end up as the top one has them. */
bool snapshot_restore(struct vm *vm, const int *fds, struct error *err)
{
    struct layer_file files[MONITOR_LAYERS_MAX];
    bool is_sound = vm->layers.count > 0 || error_set(err, ERROR_INVALID, "none was given");

    for (unsigned i = 0; is_sound && i < vm->layers.count; i++) {
        files[i].fd = fds[i];
        is_sound = vm_map_file(fds[i], &files[i].content, err) &&
                   state_read(files[i].content, &vm->bus, vm->cpu_count, &files[i].state, err);
    }
    if (!is_sound || !take_up(vm, files, err))
        return error_wrap(err, "can't take up the saved machine");
    for (unsigned i = 0; i < vm->layers.count; i++) {
        munmap((void *)files[i].content.data, files[i].content.size);
        close(fds[i]);
    }
    return true;
}
