/* The paths of HTTP requests: their normal form, and matching them against a rule. */
#include "launch/gate/path.h"

#include <ctype.h>
#include <string.h>

static int hex_value(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* The byte for which the three characters at TEXT are an escape, or -1. */
static int escaped_byte(const char *text)
{
    if (text[0] != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
        return -1;
    return hex_value(text[1]) * 16 + hex_value(text[2]);
}

static bool normalize_escapes(struct bytes text, struct buffer *out)
{
    for (size_t i = 0; i < text.size; i++) {
        int byte = (unsigned char)text.data[i];
        bool stays_escaped = byte > '~' || byte == '\\';

        if (byte <= ' ' || byte == '#' || byte == '?')
            return false;
        if (byte == '%') {
            byte = text.size - i >= 3 ? escaped_byte(text.data + i) : -1;
            if (byte < 0)
                return false;
            stays_escaped = !isalnum(byte) && (byte == 0 || !strchr("-._~", byte));
            i += 2;
        }
        if (stays_escaped)
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_append(out, &(char){(char)byte}, 1);
    }
    return true;
}

static void cut(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    buffer->data[size] = '\0';
}

static void remove_dot_segments(const char *text, struct buffer *out)
{
    while (*text) {
        size_t length = 1 + strcspn(text + 1, "/");
        bool is_dots = length > 1 && length <= 3 && strspn(text + 1, ".") == length - 1;

        if (!is_dots)
            buffer_append(out, text, length);
        else if (length == 3 && out->size > 0)
            cut(out, (size_t)(strrchr(out->data, '/') - out->data));
        text += length;
        if (is_dots && *text == '\0')
            buffer_append_text(out, "/");
    }
}

/* Decoding at the end of the output undoes any depth of escaping in one pass. */
static bool read_loosely(const char *text, struct buffer *out)
{
    bool is_plain = true;

    for (; *text; text++) {
        int byte;

        buffer_append(out, text, 1);
        while (out->size >= 3 && (byte = escaped_byte(out->data + out->size - 3)) >= 0) {
            is_plain &= byte >= ' ' && byte != 0x7f;
            cut(out, out->size - 2);
            out->data[out->size - 1] = (char)(byte == '\\' ? '/' : byte);
        }
        if (out->size >= 2 && memcmp(out->data + out->size - 2, "//", 2) == 0)
            cut(out, out->size - 1);
    }
    return is_plain;
}

/* Some servers drop what follows ";" in a segment, and some drop spaces and dots at its end. */
static bool climbs(const char *text)
{
    for (text = strstr(text, "/.."); text; text = strstr(text + 1, "/.."))
        if (strchr("/;?#", text[1 + strspn(text + 1, ". ")]))
            return true;
    return false;
}

bool path_parse(struct bytes text, struct path *path)
{
    AUTO_BUFFER struct buffer escaped = {0};

    buffer_clear(&path->normal);
    buffer_clear(&path->loose);
    if (text.size == 0 || text.data[0] != '/' || !normalize_escapes(text, &escaped))
        return false;
    remove_dot_segments(buffer_text(&escaped), &path->normal);
    path->is_ambiguous = !read_loosely(buffer_text(&path->normal), &path->loose) ||
                         climbs(buffer_text(&path->loose));
    return true;
}

void path_free(struct path *path)
{
    buffer_free(&path->normal);
    buffer_free(&path->loose);
}

void path_escape(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        bool is_plain = isalnum((unsigned char)*text) || strchr("-._~", *text);
        buffer_printf(out, is_plain ? "%c" : "%%%02X", (unsigned char)*text);
    }
}

static bool glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *star_end = NULL;

    while (*pattern || *text) {
        if (pattern[0] == '*' && pattern[1] == '\0')
            return true;
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star && !strchr("/?#", *star_end)) {
            pattern = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return true;
}

bool path_matches(const struct path *pattern, const struct path *path)
{
    return !path->is_ambiguous &&
           glob_matches(buffer_text(&pattern->normal), buffer_text(&path->normal)) &&
           glob_matches(buffer_text(&pattern->loose), buffer_text(&path->loose));
}
