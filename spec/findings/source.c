/* Finding a file's lines, and turning offsets into lines and columns. */
#include "spec/findings/source.h"

#include "base/text.h"

bool source_decode(struct arena *arena, struct bytes file, struct yaml_source *source,
                   struct error *err)
{
    *source = (struct yaml_source){.text = ""};
    *list_push(arena, &source->line_starts) = 0;
    if (!text_file_decode(arena, file, &source->file, err))
        return false;

    struct bytes *decoded = &source->file.text;
    const char *text = source->text = decoded->data =
        arena_copy(arena, decoded->data, decoded->size);
    source->size = (uint32_t)decoded->size;
    for (uint32_t at = 0; at < source->size; at++)
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n'))
            *list_push(arena, &source->line_starts) = at + 1;
    return true;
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
