/* hutch mcp: gives a model a sandbox, through the Model Context Protocol on stdio. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "builder/ship/operand.h"
#include "cli/drive/broker.h"
#include "launch/drive/client.h"
#include "launch/run/usage.h"

/* This only describes the tools. The run verifies the image, and is tied to it by its digest. */
static bool read_plan(struct invocation *call, int *fd_out, struct digest *digest_out,
                      struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    const struct image *image = &operand.image;

    if (!operand_open(call->arena, call->operands.items[0], &operand, err))
        return false;
    if (!image->plan.has_executor)
        return error_set(err, ERROR_UNTRUSTED, "%s has no executor",
                         text_printable(operand.path).s) ||
               error_help(err, "write `executor: {}` in its spec, in place of `command`");
    *digest_out = image->digest;
    *fd_out = memfd_create("plan", MFD_CLOEXEC);
    return fd_write(*fd_out, image->plan_text.data, image->plan_text.size, err) &&
           lseek(*fd_out, 0, SEEK_SET) == 0;
}

static bool write_command(struct invocation *call, const struct digest *digest,
                          struct sandboxes *sandboxes, struct error *err)
{
    struct arena *arena = call->arena;
    struct strings words = {0};

    if (!process_sibling(arena, "hutch", list_push(arena, &words), err))
        return false;
    *list_push(arena, &words) = "run";
    if (!option_given(call, "digest"))
        *list_push(arena, &words) = arena_printf(arena, "--digest=%s", digest_text(digest).s);
    for (char **word = call->argv + 1; *word; word++)
        *list_push(arena, &words) = *word;
    *list_push(arena, &words) = NULL;
    sandboxes->command = words.items;
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    struct sandboxes sandboxes = {call->arena, .lifeline = -1};
    AUTO_CLIENT struct client_process server = CLIENT_PROCESS_INIT;
    AUTO_CLOSE int plan = -1;
    struct digest digest;

    if (!read_plan(call, &plan, &digest, err) || !write_command(call, &digest, &sandboxes, err))
        return false;

    const struct client_plan jailed = {
        strings_split(call->arena, CLIENT_MCP, " "),
        .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, [CLIENT_FD_CALL] = plan}};
    if (!client_process_start(&jailed, &server, err))
        return false;
    broker_serve(&sandboxes, server.fd);
    fd_close(&server.fd);
    int of_server = client_process_wait(&server);
    int of_runs = sandboxes_end(&sandboxes);
    call->status = of_server ? of_server : of_runs;
    return true;
}

const struct command command_mcp = {
    .name = "mcp",
    .group = GROUP_DRIVE,
    .summary = "give a model a sandbox, as an MCP server on stdio",
    .operands = "IMAGE",
    .description =
        "The image needs an `executor`. It is verified and booted when the model first uses\n"
        "a tool, and it ends with this server. The options are those of `run`. The tools\n"
        "are exec, python, read_file, write_file, edit_file, checkpoint, rollback, changes,\n"
        "fork and end_fork. None of them can widen what the sandbox reaches.",
    .examples = "hutch mcp analyst.hutch\nhutch mcp workbench.hutch --bind repo=. --name fix",
    .options = run_options + RUN_OPTIONS_FOR_STDIO,
    .min_operands = 1,
    .max_operands = 1,
    .failure_status = RUN_STATUS_FAILED,
    .run = run,
};
