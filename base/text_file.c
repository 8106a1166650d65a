/* The text in a file that a person wrote, however the editor saved it. */
#include "base/text_file.h"

#include <iconv.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define HELP "save the file as UTF-8"

/* The mark of UTF-32LE begins with that of UTF-16LE, so it comes first. */
static const struct byte_order_mark {
    const char *encoding;
    struct bytes bytes;
} wide_marks[] = {
    {"UTF-32LE", {"\xff\xfe\0\0", 4}},
    {"UTF-32BE", {"\0\0\xfe\xff", 4}},
    {"UTF-16LE", {"\xff\xfe", 2}},
    {"UTF-16BE", {"\xfe\xff", 2}},
};

static bool begins_with(struct bytes file, struct bytes mark)
{
    return file.size >= mark.size && memcmp(file.data, mark.data, mark.size) == 0;
}

static const char *encoding_of(struct bytes file)
{
    for (size_t i = 0; i < COUNT_OF(wide_marks); i++)
        if (begins_with(file, wide_marks[i].bytes))
            return wide_marks[i].encoding;
    return "UTF-8";
}

static bool convert(struct arena *arena, const char *from, const char *to, struct bytes *text,
                    struct error *err)
{
    if (text_equal(from, to))
        return true;
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return error_system(err, "can't convert %s to %s", from, to);

    size_t unread = text->size, room = 4 * text->size;
    char *input = (char *)text->data, *converted = arena_array(arena, room + 1, 1);
    char *output = converted;
    size_t result = iconv(converter, &input, &unread, &output, &room);
    iconv_close(converter);
    if (result == (size_t)-1)
        return error_set(err, ERROR_INVALID, "the file begins as %s, but byte %zu is not", from,
                         text->size - unread);
    *text = (struct bytes){converted, (size_t)(output - converted)};
    return true;
}

static bool check_no_nul(struct bytes text, struct error *err)
{
    const char *nul = text.size > 0 ? memchr(text.data, '\0', text.size) : NULL;
    size_t line = 1;

    if (!nul)
        return true;
    for (const char *at = text.data; at < nul; at++)
        line += *at == '\n';
    return error_set(
        err, ERROR_INVALID,
        "line %zu holds a NUL byte, as UTF-16 or UTF-32 without a byte order mark does", line);
}

struct bytes text_file_skip_mark(struct bytes bytes)
{
    struct bytes mark = bytes_of_text(UTF8_MARK);

    return begins_with(bytes, mark) ? (struct bytes){bytes.data + mark.size, bytes.size - mark.size}
                                    : bytes;
}

bool text_file_decode(struct arena *arena, struct bytes file, struct text_file *out,
                      struct error *err)
{
    const char *encoding = encoding_of(file);

    if (!convert(arena, encoding, "UTF-8", &file, err) || !check_no_nul(file, err))
        return error_help(err, HELP);

    struct bytes text = text_file_skip_mark(file);
    *out = (struct text_file){text, encoding, .has_mark = text.size < file.size};
    return true;
}

bool text_file_load(struct arena *arena, const char *path, uint64_t limit, struct text_file *out,
                    struct error *err)
{
    struct bytes file;

    return file_read(arena, path, limit, &file, err) &&
           (text_file_decode(arena, file, out, err) ||
            error_wrap(err, "%s", text_printable(path).s));
}

bool text_file_encode(struct arena *arena, const struct text_file *original, struct bytes text,
                      struct bytes *file_out, struct error *err)
{
    *file_out = bytes_of_text(arena_printf(arena, "%s%.*s", original->has_mark ? UTF8_MARK : "",
                                           (int)text.size, text.data));
    return convert(arena, "UTF-8", original->encoding, file_out, err);
}
