/*
 * The reader of urunc's settings, compiled into a test. In a guest it frees nothing and ends the
 * machine on a fault; here it allocates in an arena, and a fault comes back as false.
 */
#pragma once

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

static struct arena *settings_arena;
static jmp_buf settings_refusal;
static FILE *settings_file;

/* The reader only ever adds one pointer to a list. */
static void *settings_grow(const void *list, size_t size)
{
    void *larger = arena_array(settings_arena, size, 1);
    return list ? memcpy(larger, list, size - sizeof(char *)) : larger;
}

static ssize_t settings_take(char **entry_out, FILE *file)
{
    char *entry = NULL;
    ssize_t size = getdelim(&entry, &(size_t){0}, '\0', file);

    *entry_out = size > 0 ? arena_copy(settings_arena, entry, (size_t)size) : NULL;
    free(entry);
    return size;
}

static inline void settings_close(void)
{
    settings_arena = NULL;
    if (settings_file)
        fclose(settings_file);
}

#undef COUNT_OF
#undef SMALLER
#undef asprintf
#define realloc settings_grow
#define getdelim(entry, capacity, end, file) ((void)(capacity), settings_take(entry, file))
#define asprintf(text, ...) (*(text) = arena_printf(settings_arena, __VA_ARGS__), 0)
#define fopen(path, mode) (settings_file = fopen(path, mode))
#define fclose(file) (void)(file)
#include "guest/urunc/settings.c" /* NOLINT(bugprone-suspicious-include) */
#undef realloc
#undef getdelim
#undef asprintf
#undef fopen
#undef fclose

void fail(const char *what, ...)
{
    (void)what;
    longjmp(settings_refusal, 1);
}

static bool settings_try(struct arena *arena, const char *path, char **given, struct settings *out)
{
    settings_arena = arena;
    if (setjmp(settings_refusal) != 0) {
        settings_close();
        return false;
    }
    *out = settings_read(path, given);
    settings_close();
    return true;
}
