/* hutch lsp: the language server, on stdin and stdout. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "spec/lsp/server.h"

static bool has_input_waiting(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, 0) > 0 && input.revents & POLLIN;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SERVER struct lsp_server server = {0};
    char input[64 * KIB];

    for (ssize_t size = 1; size != 0 && !server.has_exited;) {
        size = read(STDIN_FILENO, input, sizeof input);
        if (size < 0 && errno != EINTR)
            return error_system(err, "can't read from the editor");
        if (size > 0 && !server_receive(&server, (struct bytes){input, (size_t)size}, err))
            return error_help(
                err, "hutch lsp is for an editor to start; to check a spec, run hutch lint");
        if (size == 0 || !has_input_waiting())
            server_publish(&server);
        if (!fd_write(STDOUT_FILENO, server.output.data, server.output.size, err))
            return error_wrap(err, "answering the editor");
        buffer_clear(&server.output);
    }
    call->status = server.is_shut_down ? STATUS_FINE : STATUS_NO;
    return true;
}

const struct command command_lsp = {
    .name = "lsp",
    .group = GROUP_WRITE,
    .summary = "serve diagnostics, completion and hover to an editor",
    .description = "Speaks the Language Server Protocol on stdin and stdout. It never uses the\n"
                   "network, runs a program or writes a file.",
    .options =
        (const struct command_option[]){
            {.name = "stdio", .help = "changes nothing; some editors pass it"},
            {0},
        },
    .examples = "hutch lsp    # as the language server command in an editor's settings",
    .run = run,
};
