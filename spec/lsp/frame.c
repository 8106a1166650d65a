/* Splitting a stream into messages. */
#include "spec/lsp/frame.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* The protocol has two headers, of under 100 bytes together. */
#define HEADER_SIZE_MAX 1024

#define LENGTH_FIELD "Content-Length:"

static bool read_length(struct bytes header, uint64_t *length_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lines =
        strings_split(&arena, arena_copy(&arena, header.data, header.size), "\r\n");
    size_t found = 0;

    LIST_EACH (line, &lines) {
        if (strncasecmp(*line, LENGTH_FIELD, strlen(LENGTH_FIELD)) != 0)
            continue;
        struct strings words = strings_split(&arena, *line + strlen(LENGTH_FIELD), " \t");
        if (found++ > 0 || words.count != 1 || !text_to_number(words.items[0], length_out))
            return error_set(err, ERROR_INVALID, "a message's length is unclear: %s",
                             text_printable(*line).s);
    }
    return found == 1 || error_set(err, ERROR_INVALID, "a message has no Content-Length");
}

bool frame_take(struct frame_reader *reader, enum lsp_frame *frame_out, struct bytes *body_out,
                struct error *err)
{
    size_t skipped = SMALLER(reader->to_skip, reader->input.size - reader->taken);
    uint64_t length = 0;

    reader->to_skip -= skipped;
    reader->taken += skipped;
    const char *start = buffer_text(&reader->input) + reader->taken;
    size_t left = reader->input.size - reader->taken;
    const char *end = memmem(start, SMALLER(left, HEADER_SIZE_MAX), "\r\n\r\n", 4);
    size_t header_size = end ? (size_t)(end + 4 - start) : 0;

    if (!end && left >= HEADER_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "a message's header has no end");
    if (end && !read_length((struct bytes){start, header_size}, &length, err))
        return false;

    if (length > FRAME_SIZE_MAX) {
        *frame_out = FRAME_TOO_LARGE;
        reader->taken += header_size;
        reader->to_skip = length;
    } else if (end && left - header_size >= length) {
        *frame_out = FRAME_MESSAGE;
        *body_out = (struct bytes){start + header_size, length};
        reader->taken += header_size + length;
    } else {
        *frame_out = FRAME_INCOMPLETE;
        if (reader->taken > 0)
            buffer_consume(&reader->input, reader->taken);
        reader->taken = 0;
    }
    return true;
}

void frame_append(struct buffer *out, struct bytes body)
{
    buffer_printf(out, LENGTH_FIELD " %zu\r\n\r\n", body.size);
    buffer_append(out, body.data, body.size);
}
