/* Which pages each layer of the saved machine holds. */
#include "monitor/layers.h"

#include <string.h>

/* One word of the pages that any of the lowest COUNT layers has. */
static uint64_t covered(const struct layers *layers, unsigned count, uint64_t word)
{
    uint64_t bits = 0;

    while (count > 0)
        bits |= layers->pages[--count][word];
    return bits;
}

/* Those of one word of pages that hold only zeros. */
static uint64_t empty_among(const struct memory *memory, uint64_t word, uint64_t bits)
{
    static const uint8_t zeros[PAGE_BYTES];
    uint64_t empty = 0;

    for (; bits; bits &= bits - 1) {
        uint64_t bit = (uint64_t)__builtin_ctzll(bits);

        if (memcmp(memory->bytes + (64 * word + bit) * PAGE_BYTES, zeros, PAGE_BYTES) == 0)
            empty |= (uint64_t)1 << bit;
    }
    return empty;
}

/* Whether the top layer has no more pages of its own than have been written. */
static bool is_top_small(const struct layers *layers, const struct memory *memory)
{
    const uint64_t *top = layers->pages[layers->count - 1];
    int64_t lead = 0;

    for (uint64_t word = 0; word < memory_set_words(memory->size); word++)
        lead += __builtin_popcountll(top[word] & ~memory->written[word]) -
                __builtin_popcountll(memory->written[word]);
    return lead <= 0;
}

const uint64_t *layers_push(struct layers *layers, uint64_t base, struct memory *memory)
{
    const uint64_t words = memory_set_words(memory->size);

    while (layers->count > SMALLER(base, MONITOR_LAYERS_MAX - 1) ||
           (layers->count > 0 && is_top_small(layers, memory))) {
        const uint64_t *top = layers->pages[--layers->count];

        for (uint64_t word = 0; word < words; word++)
            memory->written[word] |= top[word];
    }

    /* Zeros need saying only where they hide something. */
    uint64_t *pages = layers->pages[layers->count];
    for (uint64_t word = 0; word < words; word++) {
        uint64_t bits = memory->written[word];

        pages[word] =
            bits & ~empty_among(memory, word, bits & ~covered(layers, layers->count, word));
        memory->written[word] = 0;
    }
    layers->count++;
    return pages;
}

void layers_list_used(const struct layers *layers, const struct memory *memory, uint64_t *pages_out)
{
    for (uint64_t word = 0; word < memory_set_words(memory->size); word++) {
        uint64_t bits = memory->written[word] | covered(layers, layers->count, word);

        pages_out[word] = bits & ~empty_among(memory, word, bits);
    }
}
