/* The result of a command that makes something, as a line or as JSON. */
#include "cli/answer.h"

#include <stdio.h>

#include "base/json_writer.h"
#include "base/text.h"

void answer_print(const struct invocation *call, const char *line,
                  const struct answer_member *members)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 1};

    if (!option_wants_json(call)) {
        if (line)
            puts(line);
        return;
    }
    json_begin_object(&json, NULL);
    for (; members->key; members++) {
        if (members->number)
            json_put_number(&json, members->key, *members->number);
        else
            json_put_text(&json, members->key, members->text);
    }
    json_end_object(&json);
    fputs(buffer_text(&out), stdout);
}

bool answer_check_output(const struct invocation *call, struct error *err)
{
    if (!text_equal(option_value(call, "output"), "-"))
        return true;
    error_set(err, ERROR_USAGE, "%s can't write to stdout", call->command->name);
    return error_help(err, "give -o a path");
}
