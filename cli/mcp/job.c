/* A tool's call while it goes on: its input, the guest's replies within bounds, and its deadline.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/mcp/server.h"

static void send_input(struct mcp_job *job)
{
    while (job->has_input) {
        caller_flush(&job->caller);

        size_t room = caller_input_room(&job->caller);
        size_t size = SMALLER(job->input.size, room);
        if (room == 0)
            return;
        caller_send_input(&job->caller, (struct bytes){job->input.data, size});
        job->input = (struct bytes){job->input.data + size, job->input.size - size};
        job->has_input = size > 0;
    }
}

bool mcp_job_call(struct mcp_server *server, struct mcp_job *job, enum call_frame verb,
                  struct buffer *parts, struct bytes input, struct error *err)
{
    if (input.data)
        request_add_part(parts, CALL_HAS_INPUT, "");
    if (!request_queue(&job->caller.wire, verb, buffer_bytes(parts), err) ||
        !server->ask(CLIENT_ASK_CALL, job->sandbox, "", &job->caller.wire.fd, NULL, err))
        return false;
    job->verb = verb;
    job->input = input;
    job->has_input = input.data != NULL;
    job->timeout_ms = job->timeout_ms ? job->timeout_ms : CALLER_SILENCE_MS;
    job->deadline = clock_milliseconds() + job->timeout_ms;
    send_input(job);
    return true;
}

static void take_figure(struct mcp_job *job, struct bytes data)
{
    job->figure_size += data.size;
    if (job->figure_size <= MCP_IMAGE_MAX)
        buffer_append(&job->file, data.data, data.size);
    if (data.size > 0)
        return;
    job->lost_figures +=
        job->figure_size > MCP_IMAGE_MAX || !mcp_add_image(job, buffer_bytes(&job->file));
    job->figure_size = 0;
    buffer_clear(&job->file);
}

static bool take_frame(struct mcp_job *job, const struct frame *frame, struct error *err)
{
    if (job->verb == CALL_READ && frame->type == CALL_STDOUT) {
        if (job->file.size + frame->payload.size > MCP_FILE_MAX)
            return error_set(err, ERROR_INVALID, "the file is larger than %s; use a command on it",
                             units_size(MCP_FILE_MAX).s);
        buffer_append(&job->file, frame->payload.data, frame->payload.size);
    } else if (job->verb == CALL_EVAL && frame->type == CALL_FIGURE) {
        take_figure(job, frame->payload);
    } else {
        clip_add(&job->clips[frame->type - CALL_STDOUT], frame->payload);
    }
    return true;
}

static bool serve_call(struct mcp_job *job, struct error *err)
{
    struct frame frame = {.type = CALL_STDOUT};

    wire_receive(&job->caller.wire);
    while (frame.type)
        if (!caller_next(&job->caller, &frame, err) ||
            (frame.type && !take_frame(job, &frame, err)))
            return false;
    if (job->caller.is_done)
        return true;
    send_input(job);
    return clock_milliseconds() < job->deadline ||
           error_set(err, ERROR_FAILED, "it was %s at its timeout of %s",
                     job->verb == CALL_EVAL ? "interrupted" : "killed",
                     units_duration(job->timeout_ms).s);
}

static void add_denials(struct mcp_server *server, struct mcp_job *job)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct error ignored;

    if ((job->verb != CALL_EXEC && job->verb != CALL_EVAL) ||
        !server->ask(CLIENT_ASK_DENIALS, job->sandbox, "", NULL, &lines, &ignored) ||
        lines.size == 0)
        return;
    mcp_add_note(job,
                 "the sandbox denied:\n%sTrying again will not help. If the task needs this, "
                 "ask the user to grant it in the image's spec",
                 lines.data);
}

static bool make_progress(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    if (!job->has_begun) {
        job->has_begun = true;
        return mcp_check_arguments(&server->plan, job, err) && job->tool->begin(server, job, err);
    }
    if (!serve_call(job, err))
        return false;
    if (!job->caller.is_done)
        return true;

    uint32_t status = job->caller.status;
    caller_close(&job->caller);
    job->caller = (struct caller){.wire.fd = -1};
    job->is_error = status != 0;
    if (!job->is_error && job->tool->go_on)
        return job->tool->go_on(server, job, err);
    mcp_add_streams(job);
    if (job->verb == CALL_EXEC && (status != 0 || job->text.size == 0))
        mcp_add_note(job, "exit status %u", status);
    return true;
}

bool mcp_job_advance(struct mcp_server *server, struct mcp_job *job)
{
    struct error err = {0};

    if (!make_progress(server, job, &err)) {
        caller_close(&job->caller);
        job->is_error = true;
        mcp_add_streams(job);
        mcp_add_note(job, "%s%s%s", err.message, err.help[0] ? "; " : "", err.help);
    }
    if (job->caller.wire.fd >= 0)
        return false;
    add_denials(server, job);
    return true;
}

void mcp_job_free(struct mcp_job *job)
{
    caller_close(&job->caller);
    for (size_t i = 0; i < MCP_STREAMS; i++)
        clip_free(&job->clips[i]);
    buffer_free(&job->file);
    buffer_free(&job->text);
    arena_free(&job->arena);
    free(job);
}
