/* Decoding a file, and turning offsets into lines and columns. */
#include "spec/yaml/source.h"

#include <iconv.h>
#include <string.h>

#include "base/text.h"

/* Without a mark, a file that opens with an ASCII character ('?') is known by its zero bytes. */
static const struct encoding {
    const char *name;
    const char *mark, *unmarked;
    size_t width;
} encodings[] = {
    {"UTF-32LE", "\xff\xfe\0\0", "?000", 4}, {"UTF-32BE", "\0\0\xfe\xff", "000?", 4},
    {"UTF-16LE", "\xff\xfe", "?0", 2},       {"UTF-16BE", "\xfe\xff", "0?", 2},
    {"UTF-8", "\xef\xbb\xbf", NULL, 3},
};

static bool opens_with_mark(struct bytes file, const struct encoding *encoding)
{
    return file.size >= encoding->width && memcmp(file.data, encoding->mark, encoding->width) == 0;
}

static bool opens_unmarked(struct bytes file, const struct encoding *encoding)
{
    if (!encoding->unmarked || file.size < encoding->width)
        return false;
    for (size_t i = 0; i < encoding->width; i++)
        if ((file.data[i] == '\0') != (encoding->unmarked[i] == '0'))
            return false;
    return true;
}

static const struct encoding *encoding_of(struct bytes file)
{
    const struct encoding *encoding = encodings;

    while (encoding->unmarked && !opens_with_mark(file, encoding) &&
           !opens_unmarked(file, encoding))
        encoding++;
    return encoding;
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

bool source_decode(struct arena *arena, struct bytes file, struct yaml_source *source,
                   struct error *err)
{
    const struct encoding *encoding = encoding_of(file);

    *source = (struct yaml_source){
        .text = "", .encoding = encoding->name, .has_mark = opens_with_mark(file, encoding)};
    *list_push(arena, &source->line_starts) = 0;
    if (source->has_mark)
        file = (struct bytes){file.data + encoding->width, file.size - encoding->width};
    if (!convert(arena, encoding->name, "UTF-8", &file, err))
        return false;

    const char *text = source->text = arena_copy(arena, file.data, file.size);
    source->size = (uint32_t)file.size;
    for (uint32_t at = 0; at < source->size; at++)
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n'))
            *list_push(arena, &source->line_starts) = at + 1;
    return true;
}

bool source_encode(struct arena *arena, const struct yaml_source *source, struct bytes text,
                   struct bytes *file_out, struct error *err)
{
    *file_out = bytes_of_text(arena_printf(arena, "%s%.*s", source->has_mark ? "\xef\xbb\xbf" : "",
                                           (int)text.size, text.data));
    return convert(arena, "UTF-8", source->encoding, file_out, err);
}

uint32_t source_line_at(const struct yaml_source *source, uint32_t offset)
{
    size_t low = 0, high = source->line_starts.count;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(source->line_starts.items[middle] <= offset ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

struct range source_line(const struct yaml_source *source, uint32_t line)
{
    struct range range = {source->line_starts.items[line], source->size};

    if (line + 1 < source->line_starts.count)
        range.end = source->line_starts.items[line + 1];
    while (range.end > range.start &&
           (source->text[range.end - 1] == '\n' || source->text[range.end - 1] == '\r'))
        range.end--;
    return range;
}

static void step_over_character(const struct yaml_source *source, struct position *position)
{
    uint32_t code = 0;
    size_t size =
        text_decode(source->text + position->offset, source->size - position->offset, &code);

    position->offset += (uint32_t)LARGER(size, 1);
    position->column++;
    position->utf16_column += code > 0xffff ? 2 : 1;
}

static void step_back(const struct yaml_source *source, struct position *position)
{
    uint32_t code = 0, size = SMALLER(position->offset, 4);

    while (size > 1 && text_decode(source->text + position->offset - size, size, &code) != size)
        size--;
    position->offset -= size;
    position->column--;
    position->utf16_column -= size == 4 ? 2 : 1;
}

struct position source_position(struct yaml_source *source, uint32_t offset)
{
    uint32_t line = source_line_at(source, offset);

    if (source->last.line != line)
        source->last = (struct position){.offset = source->line_starts.items[line], .line = line};
    while (source->last.offset > offset)
        step_back(source, &source->last);
    while (source->last.offset < SMALLER(offset, source->size))
        step_over_character(source, &source->last);
    return source->last;
}

uint32_t source_offset(const struct yaml_source *source, uint64_t line, uint64_t utf16_column)
{
    if (line >= source->line_starts.count)
        return source->size;
    struct range range = source_line(source, (uint32_t)line);
    struct position position = {.offset = range.start};

    while (position.offset < range.end && position.utf16_column < utf16_column)
        step_over_character(source, &position);
    return position.offset;
}

const char *source_newline(const struct yaml_source *source)
{
    const char *end = source->text + source_line(source, 0).end;
    return *end != '\r' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";
}

const char *source_copy(struct arena *arena, const struct yaml_source *source, struct range range)
{
    return arena_copy(arena, source->text + range.start, range.end - range.start);
}
