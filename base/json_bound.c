/* A bound on the memory that parsing a large JSON document takes. */
#include "base/json_bound.h"

#include <inttypes.h>

bool json_check_bound(struct bytes text, uint64_t limit, struct error *err)
{
    bool is_in_string = false;
    uint64_t values = 1;

    for (size_t at = 0; at < text.size && values <= limit; at++) {
        char byte = text.data[at];

        if (is_in_string && byte == '\\')
            at++;
        else if (byte == '"')
            is_in_string = !is_in_string;
        else if (!is_in_string)
            values += byte == ',' || byte == '[' || byte == '{';
    }
    return values <= limit ||
           error_set(err, ERROR_INVALID, "it holds more than the limit of %" PRIu64 " JSON values",
                     limit);
}
