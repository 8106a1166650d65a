/* The last things that the gate denied. */
#include "launch/grants/denials.h"

#include <inttypes.h>

void denials_add(struct denials *denials, const cJSON *record)
{
    AUTO_BUFFER struct buffer line = {0};
    const char *host = json_text(record, "host");
    const char *method = json_text(record, "method");
    const char *path = json_text(record, "path");
    const char *rule = json_text(record, "rule");
    uint64_t port = json_number_or(record, "port", 0);

    buffer_printf(&line, "[%.32s] %.253s", rule ? rule : "", host ? host : "the network");
    if (port > 0)
        buffer_printf(&line, ":%" PRIu64, port);
    if (method)
        buffer_printf(&line, " %s %s", method, path ? path : "");
    denials->last[denials->count++ % DENIALS_KEPT] = text_printable(line.data);
}

void denials_list(const struct denials *denials, uint64_t since, struct buffer *out)
{
    uint64_t first = LARGER(since, denials->count - SMALLER(denials->count, DENIALS_KEPT));

    for (uint64_t i = first; i < denials->count; i++) {
        const char *line = denials->last[i % DENIALS_KEPT].s;
        bool is_new = true;

        for (uint64_t before = first; before < i; before++)
            is_new &= !text_equal(denials->last[before % DENIALS_KEPT].s, line);
        if (is_new)
            buffer_printf(out, "%s\n", line);
    }
}
