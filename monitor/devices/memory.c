/* A guest's RAM, and the one way in which the monitor reaches into it. */
#include "monitor/devices/memory.h"

#include <inttypes.h>
#include <string.h>

#include "monitor/devices/rule.h"

bool memory_reach(struct memory *memory, uint64_t address, uint64_t size, enum memory_use use,
                  void **bytes_out, struct error *err)
{
    bool is_high = address >= MEMORY_HOLE_END;
    uint64_t offset = is_high ? address - (MEMORY_HOLE_END - MEMORY_HOLE_START) : address;
    uint64_t end = is_high ? memory->size : SMALLER(memory->size, MEMORY_HOLE_START);

    if (offset >= end || size > end - offset)
        return rule_broken(err, "%" PRIu64 " bytes at %#" PRIx64 " are not in its RAM", size,
                           address);
    if (use == MEMORY_WRITE)
        for (uint64_t page = offset / PAGE_BYTES; page * PAGE_BYTES < offset + size; page++)
            memory->written[page / 64] |= (uint64_t)1 << page % 64;
    *bytes_out = memory->bytes + offset;
    return true;
}

void memory_copy_out(void *copy, const void *reached, size_t size)
{
    memcpy(copy, reached, size);
    /* Or else the compiler could drop the copy, and read the original at each use. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

bool memory_read(struct memory *memory, uint64_t address, void *copy, size_t size,
                 struct error *err)
{
    void *reached = NULL;

    if (!memory_reach(memory, address, size, MEMORY_READ, &reached, err))
        return false;
    memory_copy_out(copy, reached, size);
    return true;
}

bool memory_write(struct memory *memory, uint64_t address, const void *data, size_t size,
                  struct error *err)
{
    void *reached = NULL;

    if (!memory_reach(memory, address, size, MEMORY_WRITE, &reached, err))
        return false;
    memcpy(reached, data, size);
    return true;
}

static bool reach_index(struct memory *memory, uint64_t address, enum memory_use use,
                        void **index_out, struct error *err)
{
    if (address % sizeof(uint16_t) != 0)
        return rule_broken(err, "an index lies at the odd address %#" PRIx64, address);
    return memory_reach(memory, address, sizeof(uint16_t), use, index_out, err);
}

bool memory_load_index(struct memory *memory, uint64_t address, uint16_t *index_out,
                       struct error *err)
{
    void *index = NULL;

    if (!reach_index(memory, address, MEMORY_READ, &index, err))
        return false;
    *index_out = __atomic_load_n((uint16_t *)index, __ATOMIC_SEQ_CST);
    return true;
}

bool memory_store_index(struct memory *memory, uint64_t address, uint16_t index, struct error *err)
{
    void *reached = NULL;

    if (!reach_index(memory, address, MEMORY_WRITE, &reached, err))
        return false;
    __atomic_store_n((uint16_t *)reached, index, __ATOMIC_SEQ_CST);
    return true;
}
