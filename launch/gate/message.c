/* Reads one HTTP/1 message at a time with llhttp. */
#include "launch/gate/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* What llhttp's callbacks return, besides its error codes. */
enum { GO_ON = 0, SKIP_BODY = 1, REFUSE = -1 };

static int collect(struct message *message, struct buffer *into, const char *text, size_t size)
{
    if (message->has_head)
        return GO_ON;
    if (message->line.size + message->fields.size + size > MESSAGE_HEAD_MAX)
        return HPE_USER;
    /* Whichever llhttp this is, no line end or NUL byte gets into a head that the gate writes. */
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)text[i] < ' ' && text[i] != '\t')
            return HPE_USER;
    buffer_append(into, text, size);
    return GO_ON;
}

static void end_value(struct message *message)
{
    struct buffer *fields = &message->fields;

    if (!message->is_in_value)
        return;
    while (fields->data[fields->size - 1] == ' ' || fields->data[fields->size - 1] == '\t')
        fields->size--;
    buffer_append(fields, "", 1);
    message->is_in_value = false;
}

static int on_line(llhttp_t *parser, const char *text, size_t size)
{
    struct message *message = parser->data;

    return collect(message, &message->line, text, size);
}

static int on_name(llhttp_t *parser, const char *text, size_t size)
{
    struct message *message = parser->data;

    end_value(message);
    if (memchr(text, ' ', size) || memchr(text, '\t', size))
        return HPE_USER;
    return collect(message, &message->fields, text, size);
}

static int on_name_complete(llhttp_t *parser)
{
    struct message *message = parser->data;

    end_value(message);
    if (!message->has_head) {
        buffer_append(&message->fields, "", 1);
        message->is_in_value = true;
    }
    return GO_ON;
}

static int on_value(llhttp_t *parser, const char *text, size_t size)
{
    struct message *message = parser->data;

    return collect(message, &message->fields, text, size);
}

/* Only what every peer reads in one way: one length, or "chunked" alone, or neither. */
static bool find_framing(struct message *message)
{
    const llhttp_t *parser = &message->parser;
    const char *coding;
    const char *length;
    size_t codings = message_find(message, "Transfer-Encoding", &coding);
    size_t lengths = message_find(message, "Content-Length", &length);

    if (codings + lengths > 1 || (codings > 0) != ((parser->flags & F_CHUNKED) != 0) ||
        (lengths > 0) != ((parser->flags & F_CONTENT_LENGTH) != 0))
        return false;
    message->length = parser->content_length;
    message->framing = codings                        ? FRAMING_CHUNKED
                       : lengths                      ? FRAMING_LENGTH
                       : parser->type == HTTP_REQUEST ? FRAMING_NONE
                                                      : FRAMING_UNTIL_CLOSE;
    return !codings || (strcasecmp(coding, "chunked") == 0 && parser->http_minor == 1);
}

static int on_head_complete(llhttp_t *parser)
{
    struct message *message = parser->data;
    unsigned status = parser->status_code;

    end_value(message);
    if (parser->http_major != 1 || parser->http_minor > 1 || !find_framing(message))
        return REFUSE;
    message->has_head = true;
    message->keeps_alive = llhttp_should_keep_alive(parser);
    if (parser->type == HTTP_RESPONSE)
        message->expects_no_body |= status < 200 || status == 204 || status == 304;
    return message->expects_no_body ? SKIP_BODY : GO_ON;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    struct message *message = parser->data;

    buffer_append(&message->body, data, size);
    return GO_ON;
}

static int on_complete(llhttp_t *parser)
{
    struct message *message = parser->data;

    message->is_complete = true;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_line,
    .on_status = on_line,
    .on_header_field = on_name,
    .on_header_field_complete = on_name_complete,
    .on_header_value = on_value,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_complete,
};

void message_start(struct message *message, llhttp_type_t type)
{
    *message =
        (struct message){.line = message->line, .fields = message->fields, .body = message->body};
    buffer_clear(&message->line);
    buffer_clear(&message->fields);
    buffer_clear(&message->body);
    llhttp_init(&message->parser, type, &callbacks);
}

void message_free(struct message *message)
{
    buffer_free(&message->line);
    buffer_free(&message->fields);
    buffer_free(&message->body);
}

bool message_read(struct message *message, struct buffer *in)
{
    if (in->size == 0 || message->is_complete)
        return true;
    message->parser.data = message;

    llhttp_errno_t result = llhttp_execute(&message->parser, in->data, in->size);
    if (result == HPE_PAUSED)
        buffer_consume(in, (size_t)(llhttp_get_error_pos(&message->parser) - in->data));
    else
        buffer_clear(in);
    return result == HPE_OK || (result == HPE_PAUSED && message->has_head);
}

void message_read_end(struct message *message)
{
    message->is_complete |= message->has_head && message->framing == FRAMING_UNTIL_CLOSE;
}

bool message_next_field(const struct message *message, struct message_field *field)
{
    const char *start = buffer_text(&message->fields);

    field->name = field->name ? strchr(field->value, '\0') + 1 : start;
    if (field->name >= start + message->fields.size)
        return false;
    field->value = strchr(field->name, '\0') + 1;
    return field->value < start + message->fields.size;
}

size_t message_find(const struct message *message, const char *name, const char **value_out)
{
    size_t count = 0;

    *value_out = "";
    for (struct message_field field = {0}; message_next_field(message, &field);) {
        if (strcasecmp(field.name, name) == 0) {
            *value_out = field.value;
            count++;
        }
    }
    return count;
}

/* CGI and its heirs turn "-", and some of them any punctuation, into "_". */
static int fold(char byte)
{
    return isalnum((unsigned char)byte) ? tolower((unsigned char)byte) : '_';
}

static bool reads_as(const char *name, const char *known)
{
    for (; *name && *known; name++, known++)
        if (fold(*name) != fold(*known))
            return false;
    return *name == *known;
}

bool field_is_one_of(const char *name, const char *const *names)
{
    while (*names && !reads_as(name, *names))
        names++;
    return *names != NULL;
}

void message_write_framing(const struct message *message, struct buffer *out)
{
    if (message->framing == FRAMING_LENGTH)
        buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", message->length);
    if (message->framing == FRAMING_CHUNKED)
        buffer_append_text(out, "Transfer-Encoding: chunked\r\n");
    buffer_append_text(out, "\r\n");
}

void message_write_body(const struct message *message, struct bytes piece, struct buffer *out)
{
    bool is_chunked = message->framing == FRAMING_CHUNKED && !message->expects_no_body;

    if (is_chunked && piece.size > 0)
        buffer_printf(out, "%zx\r\n", piece.size);
    buffer_append(out, piece.data, piece.size);
    if (is_chunked && piece.size > 0)
        buffer_append_text(out, "\r\n");
    if (is_chunked && message->is_complete)
        buffer_append_text(out, "0\r\n\r\n");
}
