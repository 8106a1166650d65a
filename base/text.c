/* Questions about text, and safe ways to show it. */
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#define UTF8_SIZE_MAX 4

/* No shell acts on these. */
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

bool text_to_number(const char *text, uint64_t *number_out)
{
    uint64_t number = 0;

    do {
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *text - '0', &number))
            return false;
    } while (*++text);
    *number_out = number;
    return true;
}

size_t text_decode(const char *text, size_t size, uint32_t *code_point_out)
{
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t length = utf8proc_iterate(
        (const utf8proc_uint8_t *)text, (utf8proc_ssize_t)SMALLER(size, UTF8_SIZE_MAX), &code);

    if (length <= 0)
        return 0;
    *code_point_out = (uint32_t)code;
    return (size_t)length;
}

size_t text_valid_length(const char *text, size_t size)
{
    size_t valid = 0;
    uint32_t code = 0;

    for (size_t length = 1; valid < size && length > 0; valid += length)
        length = (uint8_t)text[valid] < 0x80 ? 1 : text_decode(text + valid, size - valid, &code);
    return valid;
}

/*
 * Control characters, line separators, and the marks that reorder what a reader sees. They are
 * listed here because utf8proc's tables of properties differ from host to host.
 */
static bool acts_on_display(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_append_printable(struct buffer *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        size_t length = text_decode(text + at, size - at, &code);

        if (length > 0 && !acts_on_display(code))
            buffer_append(out, text + at, length);
        else if (length > 1)
            buffer_printf(out, "\\u%04x", code);
        else if (code == '\n' || code == '\t')
            buffer_append_text(out, code == '\n' ? "\\n" : "\\t");
        else
            buffer_printf(out, "\\x%02x", (uint8_t)text[at]);
        at += LARGER(length, 1);
    }
}

struct printable text_printable(const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};
    struct printable result;

    text_append_printable(&escaped, text, strnlen(text, sizeof result.s));
    size_t kept = text_valid_length(buffer_text(&escaped),
                                    SMALLER(escaped.size, sizeof result.s - sizeof "..."));
    snprintf(result.s, sizeof result.s, "%.*s%s", (int)kept, buffer_text(&escaped),
             kept < escaped.size ? "..." : "");
    return result;
}

void text_append_word(struct buffer *out, const char *text)
{
    const char *quote = *text && !text[strspn(text, WORD_CHARACTERS)] ? "" : "'";

    buffer_append_text(out, quote);
    for (const char *at = text; *at; at++)
        buffer_append(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    buffer_append_text(out, quote);
}

const char *text_word(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer word = {0};

    text_append_word(&word, text);
    return arena_text(arena, buffer_text(&word));
}

bool strings_contain(const struct strings *strings, const char *text)
{
    LIST_EACH (item, strings)
        if (text_equal(*item, text))
            return true;
    return false;
}

int strings_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort_unique(struct strings *strings)
{
    size_t kept = 0;

    list_sort(strings, strings_compare);
    LIST_EACH (item, strings)
        if (kept == 0 || !text_equal(strings->items[kept - 1], *item))
            strings->items[kept++] = *item;
    strings->count = kept;
}

char *strings_join(struct arena *arena, const struct strings *strings, const char *separator)
{
    AUTO_BUFFER struct buffer joined = {0};

    LIST_EACH (item, strings)
        buffer_printf(&joined, "%s%s", item == strings->items ? "" : separator, *item);
    return arena_copy(arena, joined.data, joined.size);
}

struct strings strings_split(struct arena *arena, const char *text, const char *separators)
{
    struct strings pieces = {0};

    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        *list_push(arena, &pieces) = arena_copy(arena, text, length);
        text += length;
    }
    return pieces;
}
