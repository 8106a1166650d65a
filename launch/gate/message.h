/*
 * Reads one HTTP/1 message at a time with llhttp. The gate never passes on a peer's own framing:
 * it writes each message anew from what was read, so the next reader can't see another.
 */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "base/buffer.h"

/* For the first line and the fields together; common servers take 8 to 64 KiB. */
#define MESSAGE_HEAD_MAX (96 * 1024)

enum framing { FRAMING_NONE, FRAMING_LENGTH, FRAMING_CHUNKED, FRAMING_UNTIL_CLOSE };

struct message {
    llhttp_t parser;
    bool expects_no_body; /* set by the caller, for the reply to HEAD */

    struct buffer line;   /* a request's target, or a reply's reason */
    struct buffer fields; /* name, NUL, value, NUL, ...; trailers are dropped */
    bool is_in_value;

    bool has_head; /* the members below now hold */
    enum framing framing;
    uint64_t length;
    bool keeps_alive;
    struct buffer body; /* what has arrived, unframed; the caller drains it */
    bool is_complete;
};

/* Makes MESSAGE, zeroed or used, ready for the next one. */
void message_start(struct message *message, llhttp_type_t type);
void message_free(struct message *message);

/* Consumes IN up to the message's end. False if it is malformed, or its framing is ambiguous. */
MUST_USE bool message_read(struct message *message, struct buffer *in);

/* The peer has closed: completes a body that ends that way. */
void message_read_end(struct message *message);

struct message_field {
    const char *name, *value;
};

/* `for (struct message_field field = {0}; message_next_field(message, &field);)` */
bool message_next_field(const struct message *message, struct message_field *field);

/* How many fields have NAME, in any case. *VALUE_OUT is the last one's, or "". */
size_t message_find(const struct message *message, const char *name, const char **value_out);

/* Whether NAME is one of NAMES, which ends with NULL, in any case and punctuation. */
bool field_is_one_of(const char *name, const char *const *names);

/* The field that announces the message's framing, if any, and the end of the head. */
void message_write_framing(const struct message *message, struct buffer *out);

/* Appends PIECE in the message's framing, with the end of the body once that has been read. */
void message_write_body(const struct message *message, struct bytes piece, struct buffer *out);
