/* The request with which a call begins. */
#include "launch/drive/request.h"

#include <string.h>

#include "base/units.h"

void request_add_part(struct buffer *parts, enum call_part letter, const char *text)
{
    buffer_append(parts, &(char){(char)letter}, 1);
    buffer_append(parts, text, strlen(text) + 1);
}

bool request_queue(struct wire *wire, enum call_frame verb, struct bytes parts, struct error *err)
{
    if (parts.size > WIRE_PAYLOAD_MAX)
        return error_set(err, ERROR_INVALID, "the request has %s, and may have %s",
                         units_size(parts.size).s, units_size(WIRE_PAYLOAD_MAX).s) ||
               error_help(err, "put the text in a file in the guest, and use that");
    wire_send(wire, (enum wire_type)verb, 0, parts.data, parts.size, NULL);
    return true;
}
