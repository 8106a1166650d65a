/* hutch eval: runs Python in a live run's interpreter, which keeps its state. */
#include <string.h>
#include <unistd.h>

#include "base/text_file.h"
#include "launch/drive/client.h"
#include "launch/run/run.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer saved = {0};
    AUTO_BUFFER struct buffer parts = {0};
    struct text_file code;

    /* UTF-32 takes four bytes for one. */
    if (!fd_read_all(STDIN_FILENO, 4 * WIRE_PAYLOAD_MAX, &saved, err) ||
        !text_file_decode(call->arena, buffer_bytes(&saved), &code, err))
        return error_wrap(err, "the code on stdin");
    if (memchr(code.text.data, '\0', code.text.size))
        return error_set(err, ERROR_INVALID, "the code on stdin holds a NUL byte");
    request_add_part(&parts, CALL_ARGUMENT,
                     arena_copy(call->arena, code.text.data, code.text.size));
    return drive_like_program(call, CALL_EVAL, buffer_bytes(&parts), err);
}

const struct command command_eval = {
    .name = "eval",
    .group = GROUP_DRIVE,
    .summary = "run Python in a live run, and keep its variables",
    .operands = "RUN",
    .description =
        "Runs the code on stdin in the interpreter of the run's `executor`, and prints its\n"
        "output and the value of a last expression. An error, Ctrl-C and the timeout leave\n"
        "the interpreter's state as it is. The status is 1 after an exception, 124 at the\n"
        "timeout, and 125 if the interpreter died, or hutch refused or failed.",
    .examples = "echo 'x = 6' | hutch eval box\necho 'x * 7' | hutch eval box --timeout 10s",
    .options = (const struct command_option[]){OPTION_TIMEOUT, {0}},
    .min_operands = 1,
    .max_operands = 1,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
