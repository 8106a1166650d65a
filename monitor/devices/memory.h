/* A guest's RAM, and the one way in which the monitor reaches into it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define PAGE_BYTES ((uint64_t)4096)

/* The devices lie in the last GiB below 4 GiB. RAM that would lie there goes on above. */
#define MEMORY_HOLE_START ((uint64_t)3 << 30)
#define MEMORY_HOLE_END ((uint64_t)4 << 30)

struct memory {
    uint8_t *bytes; /* all of it, with no hole */
    uint64_t size;

    /* A bit for each page that was reached for writing. KVM's own record lacks those. */
    uint64_t *written;
};

/* The words of a set of pages, such as `written`. */
static inline uint64_t memory_set_words(uint64_t size)
{
    return (size + 64 * PAGE_BYTES - 1) / (64 * PAGE_BYTES);
}

enum memory_use { MEMORY_READ, MEMORY_WRITE };

/*
 * Fails unless all SIZE bytes at the guest's ADDRESS are RAM. The guest can change them at any
 * time, so *BYTES_OUT is only ever copied from or to.
 */
MUST_USE bool memory_reach(struct memory *memory, uint64_t address, uint64_t size,
                           enum memory_use use, void **bytes_out, struct error *err);

/* What is checked and used afterwards is the copy. */
void memory_copy_out(void *copy, const void *reached, size_t size);

MUST_USE bool memory_read(struct memory *memory, uint64_t address, void *copy, size_t size,
                          struct error *err);
MUST_USE bool memory_write(struct memory *memory, uint64_t address, const void *data, size_t size,
                           struct error *err);

/* An index that both sides use at once: it is moved whole, and in order with all other accesses. */
MUST_USE bool memory_load_index(struct memory *memory, uint64_t address, uint16_t *index_out,
                                struct error *err);
MUST_USE bool memory_store_index(struct memory *memory, uint64_t address, uint16_t index,
                                 struct error *err);
