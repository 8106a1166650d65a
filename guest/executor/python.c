/* The interpreter that keeps its state: calls wait their turn, and one that has died is replaced.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest/executor/executor.h"

/*
 * Code whose client has gone is interrupted this often. Its state is given up only if it has not
 * stopped after so many tries, and another call waits.
 */
#define INTERRUPT_MS 1000
#define INTERRUPTS_MAX 10

/* In place of the size of a piece of code. */
static const uint32_t reseed_order = UINT32_MAX;

struct process interpreter = {.input = -1, .sources = {-1, -1, -1}};

static bool is_enabled;
static bool is_ready; /* it has said so, with CALL_READING */
static bool owes_reseed;
static char loss[256];          /* that no client has been told of yet */
static unsigned interrupts;     /* of the abandoned call that it is serving */
static uint64_t interrupted_at; /* the last of them */

/* The frame of results that is being passed on. CALL_DONE has the status as its subject. */
static struct wire_header result;
static size_t header_size;

static uint64_t milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* One that replaces another preloads nothing. */
static bool start(char **modules)
{
    char *arguments[CALLS_PRELOADS_MAX + 3] = {(char[]){"python3"}, (char[]){CALLS_INTERPRETER}};
    size_t count = 2;

    while (modules && *modules && count < CALLS_PRELOADS_MAX + 2)
        arguments[count++] = *modules++;
    process_close(&interpreter);
    is_ready = false;
    header_size = 0;
    return process_start(
        &(struct call_request){CALL_EVAL, arguments, arguments + count, .folder = NULL},
        &interpreter);
}

void python_enable(char **arguments, bool preloads)
{
    is_enabled = true;
    start(preloads ? arguments + 1 : NULL);

    /* Or `pkill -9 -f python` would end the run. */
    for (; *arguments; arguments++)
        memset(*arguments, 0, strlen(*arguments));
    if (preloads)
        preload();
}

void python_enqueue(struct call *call, const struct call_request *request)
{
    uint32_t size = (uint32_t)strlen(request->arguments[0]);

    if (!is_enabled) {
        call_fail(call, CALL_STATUS_DIED, "this image's executor has no `python`");
        return;
    }
    /* Room for a whole window would be mapped and unmapped for each call. */
    call->input = malloc(sizeof size + size);
    if (!call->input) {
        call_fail(call, CALL_STATUS_DIED, "the guest has no memory left for this code");
        return;
    }
    memcpy(call->input, &size, sizeof size);
    memcpy(call->input + sizeof size, request->arguments[0], size);
    call->input_size = sizeof size + size;
}

static struct call *served_call(void)
{
    struct call *call = calls;

    while (call && call->process != &interpreter)
        call = call->next;
    return call;
}

static void take_header(struct call *call)
{
    if (result.type == CALL_READING) {
        is_ready = true;
    } else if (result.type == CALL_DONE) {
        call_end(call, result.subject);
    } else if (result.type < CALL_VALUE || result.type > CALL_FIGURE) {
        process_signal(&interpreter, SIGKILL);
    } else if (result.length > 0) {
        /* What the code has printed comes before its result, and a pipe holds at most this much. */
        call->remains[SOURCE_STDOUT] = call->remains[SOURCE_STDERR] = CALL_WINDOW;
        return;
    } else if (!call->is_silent) {
        channel_send(result.type, call->number, NULL, 0);
        call->credit -= (uint32_t)sizeof result;
    }
    header_size = 0;
}

void python_take_results(struct call *call)
{
    int *fd = &interpreter.sources[SOURCE_RESULTS];
    ssize_t count = 1;

    while (count > 0 && !call->is_over && call_has_room(call)) {
        if (header_size < sizeof result) {
            count = read(*fd, (char *)&result + header_size, sizeof result - header_size);
            header_size += count > 0 ? (size_t)count : 0;
            if (header_size == sizeof result)
                take_header(call);
        } else if (call->remains[SOURCE_STDOUT] + call->remains[SOURCE_STDERR] > 0) {
            call_collect(call, call->remains[SOURCE_STDOUT] ? SOURCE_STDOUT : SOURCE_STDERR);
        } else {
            count = call_forward(call, result.type, *fd, result.length);
            result.length -= count > 0 ? (uint32_t)count : 0;
            header_size = result.length ? header_size : 0;
        }
    }
    if (count == 0)
        process_close_end(fd);
}

const char *python_describe_end(void)
{
    static char text[64];
    int status = interpreter.status;

    if (interrupts > INTERRUPTS_MAX)
        return "Python was killed, since no interrupt stopped its code";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return "Python was killed, most likely for want of memory";
    if (WIFEXITED(status))
        snprintf(text, sizeof text, "Python ended with status %d", WEXITSTATUS(status));
    else
        snprintf(text, sizeof text, "Python died of signal %d", WTERMSIG(status));
    return text;
}

void python_notice_end(void)
{
    struct call *call = served_call();

    snprintf(loss, sizeof loss, "%s. Its variables are lost, and files are as it left them.",
             python_describe_end());
    if (!call || call->is_over)
        return;
    if (call->is_silent) {
        call_end(call, CALL_STATUS_DIED);
    } else {
        call_fail(call, CALL_STATUS_DIED, loss);
        loss[0] = '\0';
    }
}

void python_reseed(void)
{
    owes_reseed = true;
}

bool python_is_ready(void)
{
    return is_ready;
}

static int keep_interrupting(bool is_awaited)
{
    uint64_t now = milliseconds();

    if (interrupts > 0 && now < interrupted_at + INTERRUPT_MS)
        return (int)(interrupted_at + INTERRUPT_MS - now);
    interrupted_at = now;
    interrupts += interrupts < INTERRUPTS_MAX || is_awaited;
    process_signal(&interpreter, interrupts > INTERRUPTS_MAX ? SIGKILL : SIGINT);
    return INTERRUPT_MS;
}

int python_settle(void)
{
    struct call *served = served_call();
    struct call *next = calls;

    while (next && (next->process || next->is_over))
        next = next->next;
    if (served)
        return served->is_silent && !served->is_over ? keep_interrupting(next != NULL) : -1;
    interrupts = 0;

    /* Its pipe is empty, so this fails only if it has died. */
    if (owes_reseed)
        (void)!write(interpreter.input, &reseed_order, sizeof reseed_order);
    owes_reseed = false;
    if (!next)
        return -1;
    if (interpreter.pid == 0 && !start(NULL)) {
        call_fail(next, CALL_STATUS_DIED, "the guest can't start a process for Python");
        return 0;
    }
    if (loss[0])
        call_note(next, loss);
    loss[0] = '\0';
    next->process = &interpreter;
    if (is_ready)
        call_deliver(next);
    return -1;
}
