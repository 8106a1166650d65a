/* memory.c gives and touches only RAM, whatever the address and the size. */
#include "tests/proofs/proof.h"

#define RAM_BOUND ((uint64_t)1 << 40)
#define COPY_BOUND 16 /* a descriptor is the most that a device copies */

/* Each page that is reached for writing is a turn of a loop. Reading has no bound. */
#define WRITE_BOUND (4 * PAGE_BYTES)

static struct error err;

/* The machine's map, stated apart from the code that is proved. */
static bool is_ram(const struct memory *memory, uint64_t address, uint64_t size)
{
    uint64_t low = SMALLER(memory->size, MEMORY_HOLE_START);

    return lies_in(address, LARGER(size, 1), 0, low) ||
           lies_in(address, LARGER(size, 1), MEMORY_HOLE_END, memory->size - low);
}

static void reach(struct memory *memory, uint64_t address)
{
    enum memory_use use = nondet_bool() ? MEMORY_READ : MEMORY_WRITE;
    uint64_t size = nondet_64();
    uint64_t byte = nondet_64();
    void *bytes = NULL;

    given(use == MEMORY_READ || size <= WRITE_BOUND || !is_ram(memory, address, size));
    bool is_given = memory_reach(memory, address, size, use, &bytes, &err);
    claim(is_given == is_ram(memory, address, size), "all RAM is given, and nothing else");
    if (!is_given)
        return;

    uint64_t offset = __CPROVER_POINTER_OFFSET(bytes);
    claim(__CPROVER_same_object(bytes, memory->bytes) && lies_in(offset, size, 0, memory->size),
          "what is given lies in the guest's memory");
    claim(offset == address - (address < MEMORY_HOLE_END ? 0 : MEMORY_HOLE_END - MEMORY_HOLE_START),
          "what is given is what was asked for");
    possible(use == MEMORY_WRITE && size == WRITE_BOUND && address > MEMORY_HOLE_END,
             "a write above the hole");

    uint64_t page = (offset + byte) / PAGE_BYTES;
    if (use == MEMORY_WRITE && byte < size)
        claim(memory->written[page / 64] >> page % 64 & 1, "each page to write is recorded");
}

static void copy(struct memory *memory, uint64_t address)
{
    uint8_t bytes[COPY_BOUND] = {0};
    size_t size = nondet_64();

    given(size <= sizeof bytes);
    bool is_done = nondet_bool() ? memory_read(memory, address, bytes, size, &err)
                                 : memory_write(memory, address, bytes, size, &err);
    claim(is_done == is_ram(memory, address, size), "only RAM is copied");
}

static void move_index(struct memory *memory, uint64_t address)
{
    uint16_t index = nondet_16();
    bool is_done = nondet_bool() ? memory_load_index(memory, address, &index, &err)
                                 : memory_store_index(memory, address, index, &err);

    claim(is_done == (is_ram(memory, address, sizeof index) && address % sizeof index == 0),
          "an index is in RAM, and aligned");
}

int main(void)
{
    struct memory memory = any_memory(RAM_BOUND);

    if (nondet_bool())
        reach(&memory, nondet_64());
    else if (nondet_bool())
        copy(&memory, nondet_64());
    else
        move_index(&memory, nondet_64());
    return 0;
}
