/* Finds where the messages of a streamed body end. */
#include "launch/gate/boundaries.h"

#include <string.h>

/* Each of these takes the next byte, and says whether that ends a message. */
typedef bool end_finder(struct boundaries *boundaries, uint8_t byte);

struct body_format {
    const char *type; /* a part of the media type */
    end_finder *is_end;
    unsigned header_size; /* it ends with a length of 32 bits, big-endian */
    bool counts_header;
};

static bool ends_frame(struct boundaries *boundaries, uint8_t byte)
{
    const struct body_format *format = boundaries->format;

    if (boundaries->payload_left > 0)
        return --boundaries->payload_left == 0;
    boundaries->header = boundaries->header << 8 | byte;
    if (++boundaries->header_size < format->header_size)
        return false;

    uint32_t length = (uint32_t)boundaries->header;
    boundaries->header_size = 0;
    boundaries->payload_left =
        length - (format->counts_header ? SMALLER(length, format->header_size) : 0);
    return boundaries->payload_left == 0;
}

static bool ends_json(struct boundaries *boundaries, uint8_t byte)
{
    bool is_quote = byte == '"' && !boundaries->is_escaped;

    boundaries->is_escaped = byte == '\\' && !boundaries->is_escaped;
    boundaries->is_in_string ^= is_quote;
    return !boundaries->is_in_string && (is_quote || byte == '}' || byte == ']' || byte == ',');
}

static bool ends_tag(struct boundaries *boundaries, uint8_t byte)
{
    (void)boundaries;
    return byte == '>';
}

/* The first that fits holds. */
static const struct body_format formats[] = {
    {"/vnd.amazon.eventstream", ends_frame, 4, true},
    {"/vnd.kubernetes.protobuf", ends_frame, 4, false},
    {"/vnd.docker.multiplexed-stream", ends_frame, 8, false},
    {"/grpc", ends_frame, 5, false},
    {"/connect+", ends_frame, 5, false},
    {"json", ends_json, 0, false},
    {"xml", ends_tag, 0, false},
};

struct boundaries boundaries_start(const char *content_type)
{
    const char *parameters = strchrnul(content_type, ';');

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *found = strcasestr(content_type, formats[i].type);
        if (found && found < parameters)
            return (struct boundaries){.format = &formats[i]};
    }
    return (struct boundaries){0};
}

size_t boundaries_advance(struct boundaries *boundaries, struct bytes piece)
{
    if (!boundaries->format)
        return SIZE_MAX;
    for (size_t i = 0; i < piece.size; i++) {
        bool is_end = boundaries->format->is_end(boundaries, (uint8_t)piece.data[i]);
        boundaries->unmarked = is_end ? 0 : boundaries->unmarked + 1;
    }
    return boundaries->unmarked;
}
