/* Questions about text, and safe ways to show it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Decimal digits only: no sign, no space, no overflow. */
MUST_USE bool text_to_number(const char *text, uint64_t *number_out);

/* Decodes one UTF-8 character and returns its length in bytes, or 0 if it is malformed. */
size_t text_decode(const char *text, size_t size, uint32_t *code_point_out);

/* The length of the longest prefix that is valid UTF-8. */
size_t text_valid_length(const char *text, size_t size);

/* Appends TEXT with control characters, direction overrides and malformed bytes as escapes. */
void text_append_printable(struct buffer *out, const char *text, size_t size);

/* Someone else's text as one printable line, cut with "..." if long: `text_printable(name).s`. */
struct printable {
    char s[512];
};
struct printable text_printable(const char *text);

/* Appends TEXT as one word for a shell, in quotes if it needs them. */
void text_append_word(struct buffer *out, const char *text);
const char *text_word(struct arena *arena, const char *text);

bool strings_contain(const struct strings *strings, const char *text);

/* The order of two items of a `struct strings`, for list_sort() and bsearch(). */
int strings_compare(const void *a, const void *b);

/* Sorts by bytes, whatever the locale, and drops repeats. */
void strings_sort_unique(struct strings *strings);
char *strings_join(struct arena *arena, const struct strings *strings, const char *separator);

/* Empty pieces are left out. */
struct strings strings_split(struct arena *arena, const char *text, const char *separators);
