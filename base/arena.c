/* Memory with one lifetime: a command, a spec or a document. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

/* Most arenas hold a path or two, so blocks start small and double. */
#define FIRST_BLOCK_SIZE ((size_t)1 << 10)
#define BLOCK_SIZE ((size_t)64 << 10)

/* Under AddressSanitizer a poisoned gap follows each allocation, as it would with malloc(). */
#ifdef HUTCH_SANITIZE
#include <sanitizer/asan_interface.h>
#define GAP_SIZE 16
#else
#define GAP_SIZE 0
#define ASAN_POISON_MEMORY_REGION(memory, size)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size)
#endif

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) unsigned char data[];
};

static _Noreturn void out_of_memory(void)
{
    fputs("hutch: error: out of memory\n", stderr);
    abort();
}

void *memory_resize(void *memory, size_t count, size_t item_size)
{
    memory = reallocarray(memory, LARGER(count, 1), LARGER(item_size, 1));
    if (!memory)
        out_of_memory();
    return memory;
}

static struct arena_block *add_block(struct arena_block **link, size_t size)
{
    struct arena_block *block = calloc(1, sizeof *block + size);

    if (!block)
        out_of_memory();
    block->next = *link;
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    return *link = block;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;

    if (__builtin_mul_overflow(count, item_size, &size) || size > (size_t)-1 / 2)
        out_of_memory();
    size_t room = (size + GAP_SIZE + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    struct arena_block *block = arena->blocks;
    size_t usual = block ? SMALLER(2 * block->size, BLOCK_SIZE) : FIRST_BLOCK_SIZE;

    /* A large allocation gets a block of its own behind the current one, which stays in use. */
    if (block && room > BLOCK_SIZE / 4)
        block = add_block(&block->next, room);
    else if (!block || room > block->size - block->used)
        block = add_block(&arena->blocks, LARGER(room, usual));

    void *memory = block->data + block->used;
    block->used += room;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_array(arena, size + 1, 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_copy(arena, text.data, text.size);
}

void *list_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity) {
        memset((char *)items + count * item_size, 0, item_size);
        return items;
    }
    *capacity = LARGER(4, 2 * count);
    void *larger = arena_array(arena, *capacity, item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

void list_sort_items(void *items, size_t count, size_t item_size,
                     int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
