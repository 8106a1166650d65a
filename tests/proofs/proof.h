/* What the proofs share. CBMC tries every value that a function without a body could return. */
#pragma once

#include "monitor/devices/memory.h"

/* For the linter. CBMC has its own. */
#ifndef __CPROVER__
void __CPROVER_assume(bool condition);
void __CPROVER_assert(bool condition, const char *claim);
void *__CPROVER_allocate(size_t size, bool is_zero);
bool __CPROVER_same_object(const void *one, const void *other);
bool __CPROVER_r_ok(const void *bytes, size_t size);
bool __CPROVER_w_ok(const void *bytes, size_t size);
bool __CPROVER_DYNAMIC_OBJECT(const void *pointer);
size_t __CPROVER_POINTER_OFFSET(const void *pointer);
#endif

#define given(condition) __CPROVER_assume(condition)
#define claim(condition, text) __CPROVER_assert(condition, text)

/* CBMC must refute this, or else the claims beside it would hold only for want of a case. */
#ifdef ONLY_CLAIMS
#define possible(condition, text)
#else
#define possible(condition, text) __CPROVER_assert(!(condition), "possible: " text)
#endif

bool nondet_bool(void);
uint16_t nondet_16(void);
uint32_t nondet_32(void);
uint64_t nondet_64(void);

/* Sums of these do not wrap. */
typedef unsigned __int128 wide;

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    (void)err, (void)kind, (void)format;
}

/* What is copied does not matter here: a guest could have changed it, so it may be anything. */
void *memcpy(void *to, const void *from, size_t size)
{
    struct piece {
        uint64_t words[2];
    } nondet_piece(void);

    claim(__CPROVER_r_ok(from, size) && __CPROVER_w_ok(to, size), "a copy is within bounds");
    if (__CPROVER_DYNAMIC_OBJECT(to))
        return to;
    if (size == sizeof(struct piece))
        *(struct piece *)to = nondet_piece();
    else if (size == sizeof(uint16_t))
        *(uint16_t *)to = nondet_16();
    return to;
}

/* RAM of any size up to the bound, with any content. Nothing else is a dynamic object. */
static inline struct memory any_memory(uint64_t bound)
{
    uint64_t size = nondet_64();

    given(size > 0 && size <= bound && size % PAGE_BYTES == 0);
    return (struct memory){__CPROVER_allocate(size, false), size,
                           __CPROVER_allocate(memory_set_words(size) * sizeof(uint64_t), false)};
}

static inline bool lies_in(wide address, wide size, wide start, wide length)
{
    return address >= start && address + size <= start + length;
}
