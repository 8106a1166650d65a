/* One call: its input and its output, each within the other side's credit, and its end. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest/executor/executor.h"

#define HEADER_SIZE sizeof(struct wire_header)
#define STATUS_NOT_RUNNING 126

/* The most that a pipe holds. What a process in the background writes after that is not waited for.
 */
#define REMAINS_MAX (1024 * 1024)

/* What a person types to end a terminal's input. The first may only end an unfinished line. */
#define END_OF_INPUT "\004\004"

struct call *calls;

void call_end(struct call *call, uint32_t status)
{
    call_notice_reading(call);
    call->is_over = true;
    call->status = status;
    call->input_size = 0;
    call->remains[SOURCE_STDOUT] = call->remains[SOURCE_STDERR] = call->process ? REMAINS_MAX : 0;
}

/* It is short, so it does not wait for credit. */
void call_note(struct call *call, const char *text)
{
    channel_send(CALL_NOTE, call->number, text, strlen(text));
    call->credit -= (uint32_t)SMALLER(HEADER_SIZE + strlen(text), call->credit);
}

void call_fail(struct call *call, uint32_t status, const char *why)
{
    call_note(call, why);
    call_end(call, status);
}

/* Any read of the pipe sends SIGIO. Until then the client leaves its own stdin to others. */
static void start_command(struct call *call, const struct call_request *request)
{
    char why[128];

    if (!process_start(request, &call->own)) {
        snprintf(why, sizeof why, "the guest can't start a process: %s", strerror(errno));
        call_fail(call, STATUS_NOT_RUNNING, why);
        return;
    }
    call->process = &call->own;
    if (request->has_input && !request->has_terminal &&
        fcntl(call->own.input, F_SETOWN, getpid()) == 0 &&
        fcntl(call->own.input, F_SETFL, O_NONBLOCK | O_ASYNC) == 0)
        call->offered = 0;
}

void call_begin(const struct wire_header *header, char *parts)
{
    struct call *call = malloc(sizeof *call);
    struct call **last = &calls;
    struct call_request request;

    if (!call) {
        channel_send(CALL_DONE, header->subject, &(uint32_t){STATUS_NOT_RUNNING}, 4);
        return;
    }
    *call = (struct call){.number = header->subject,
                          .own = {.input = -1, .sources = {-1, -1, -1}},
                          .credit = CALL_WINDOW,
                          .offered = -1};
    while (*last)
        last = &(*last)->next;
    *last = call;

    if (!request_read(header->type, parts, header->length, &request))
        call_fail(call, STATUS_NOT_RUNNING, "the executor can't read this request");
    else if (request.verb == CALL_EVAL)
        python_enqueue(call, &request);
    else
        start_command(call, &request);
    request_free(&request);
}

static bool has_begun(const struct call *call)
{
    return call->process && (call->process != &interpreter || python_is_ready());
}

static void signal_call(struct call *call, int number)
{
    if (call->is_over)
        return;
    if (has_begun(call))
        process_signal(call->process, number);
    else
        call_end(call, 128 + (uint32_t)number);
}

/* python_settle() sees to code that is running. */
void call_abandon(struct call *call)
{
    call->is_silent = true;
    if (call->process == &interpreter && has_begun(call))
        return;
    signal_call(call, SIGKILL);
    call->input_size = 0;
    call->input_has_ended = false;
}

void call_notice_reading(struct call *call)
{
    int unread = 0;

    if (call->offered <= 0 || call->is_silent || ioctl(call->own.input, FIONREAD, &unread) < 0 ||
        unread >= call->offered)
        return;
    call->offered = -1;
    fcntl(call->own.input, F_SETFL, O_NONBLOCK);
    channel_send(CALL_READING, call->number, NULL, 0);
}

/* Returns how much was taken. What a process no longer reads earns no credit. */
static size_t pass_input(struct call *call, const char *data, size_t size)
{
    ssize_t count = write(call->process->input, data, size);

    if (count < 0 && errno != EAGAIN && errno != ENOMEM) {
        call_notice_reading(call);
        process_close_end(&call->process->input);
    }
    if (count <= 0)
        return 0;
    call->offered += call->offered >= 0 ? (int)count : 0;
    call->input_passed += (uint32_t)count;
    if (call->input_passed >= CALL_CREDIT_STEP && call->process == &call->own && !call->is_silent) {
        channel_send(CALL_CREDIT, call->number, &call->input_passed, sizeof call->input_passed);
        call->input_passed = 0;
    }
    return (size_t)count;
}

static void add_input(struct call *call, const void *data, size_t size)
{
    size_t passed = call->input_size == 0 ? pass_input(call, data, size) : 0;

    if (passed == size)
        return;
    if (!call->input)
        call->input = malloc(CALL_WINDOW);
    if (!call->input || size - passed > CALL_WINDOW - call->input_size) {
        signal_call(call, SIGKILL);
        return;
    }
    memmove(call->input, call->input + call->input_start, call->input_size);
    memcpy(call->input + call->input_size, (const char *)data + passed, size - passed);
    call->input_start = 0;
    call->input_size += size - passed;
}

bool call_has_input(const struct call *call)
{
    return has_begun(call) && call->process->input >= 0 && !call->is_over &&
           (call->input_size > 0 || call->input_has_ended);
}

void call_deliver(struct call *call)
{
    struct process *process = call->process;

    if (call->input_size > 0) {
        size_t passed = pass_input(call, call->input + call->input_start, call->input_size);
        call->input_start += passed;
        call->input_size -= passed;
    } else if (!process->has_terminal) {
        process_close_end(&process->input);
    } else if (write(process->input, END_OF_INPUT, strlen(END_OF_INPUT)) >= 0 || errno != EAGAIN) {
        call->input_has_ended = false;
    }
}

void call_hear(const struct wire_header *header, const char *payload)
{
    struct call *call = calls;
    union {
        uint32_t number;
        struct wire_terminal size;
    } fixed = {0};

    while (call && (call->number != header->subject || call->is_silent))
        call = call->next;
    if (!call)
        return;
    memcpy(&fixed, payload, SMALLER(header->length, sizeof fixed));

    bool takes_input = call->process == &call->own && call->own.input >= 0 && !call->is_over;
    if (header->type == CALL_CREDIT)
        call->credit = (uint32_t)SMALLER((uint64_t)call->credit + fixed.number, CALL_WINDOW);
    else if (header->type == CALL_INPUT && takes_input)
        add_input(call, payload, header->length);
    else if (header->type == CALL_INPUT_END && takes_input)
        call->input_has_ended = true;
    else if (header->type == CALL_SIGNAL && fixed.number < NSIG)
        signal_call(call, (int)fixed.number);
    else if (header->type == CALL_RESIZE && call->own.has_terminal)
        ioctl(call->own.input, TIOCSWINSZ,
              &(struct winsize){.ws_row = fixed.size.rows, .ws_col = fixed.size.columns});
    else if (header->type == CALL_ABANDON)
        call_abandon(call);
}

bool call_has_room(const struct call *call)
{
    return call->is_silent || call->credit > HEADER_SIZE;
}

ssize_t call_forward(struct call *call, enum call_frame type, int fd, size_t limit)
{
    static char dropped[32 * 1024];

    if (call->is_silent)
        return read(fd, dropped, SMALLER(limit, sizeof dropped));

    ssize_t count =
        channel_forward(type, call->number, fd, SMALLER(limit, call->credit - HEADER_SIZE));
    if (count > 0)
        call->credit -= (uint32_t)(HEADER_SIZE + (size_t)count);
    return count;
}

void call_collect(struct call *call, enum call_source source)
{
    int *fd = &call->process->sources[source];
    size_t *remains = &call->remains[source];

    ssize_t count = *fd < 0
                        ? 0
                        : call_forward(call, source == SOURCE_STDOUT ? CALL_STDOUT : CALL_STDERR,
                                       *fd, WIRE_PAYLOAD_MAX);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        process_close_end(fd);
    *remains -= count > 0 ? SMALLER((size_t)count, *remains) : *remains;
}

/* What it left in the background may go on writing, and must not die of a closed pipe. */
static void settle(struct call *call)
{
    for (enum call_source source = SOURCE_STDOUT; source <= SOURCE_STDERR; source++)
        while (call->remains[source] > 0 && call_has_room(call))
            call_collect(call, source);
    if (call->remains[SOURCE_STDOUT] + call->remains[SOURCE_STDERR] > 0)
        return;
    if (!call->is_silent)
        channel_send(CALL_DONE, call->number, &call->status, sizeof call->status);
    call->is_silent = true;
    process_close_end(&call->own.input);
    call->is_finished =
        call->own.sources[SOURCE_STDOUT] < 0 && call->own.sources[SOURCE_STDERR] < 0;
}

void calls_settle(void)
{
    for (struct call **link = &calls; *link;) {
        struct call *call = *link;

        if (call->is_over)
            settle(call);
        if (call->is_finished) {
            *link = call->next;
            free(call->input);
            free(call);
        } else {
            link = &call->next;
        }
    }
}
