/*
 * The executor: the one application of an image that is driven step by step. It has no privilege
 * and enforces nothing, and it believes the host.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "guest/executor/calls.h"

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

enum call_source { SOURCE_STDOUT, SOURCE_STDERR, SOURCE_RESULTS, SOURCES };

/* A child in a session of its own, and the executor's ends of its pipes; -1 for none. */
struct process {
    pid_t pid; /* 0 once it has ended */
    int status;
    int input, sources[SOURCES];
    bool has_terminal;
};

/* Its texts lie in the frame that it was read from. The lists end with NULL. */
struct call_request {
    enum call_frame verb;
    char **arguments, **variables;
    const char *folder;
    bool has_input, has_terminal;
    struct wire_terminal terminal;
};

struct call {
    struct call *next;
    uint16_t number;
    struct process own;
    struct process *process; /* its own; or the interpreter, and NULL while it waits for that */
    uint32_t credit;

    /* Input that its process has not taken yet. A command's lies in room for a window. */
    char *input;
    size_t input_start, input_size;
    uint32_t input_passed; /* since the last credit */
    bool input_has_ended;
    int offered; /* what the pipe would hold had none been read; -1 once the client knows */

    /* Before a result and before its end, what its pipes hold is sent, and at most this much. */
    bool is_over;
    size_t remains[SOURCES];
    uint32_t status;

    bool is_silent; /* nobody listens any more, so what it writes is dropped */
    bool is_finished;
};

extern struct call *calls; /* oldest first */

/* channel.c: frames from and to the host. Those that are sent wait for channel_flush(). */
bool channel_receive(void);
bool channel_next(struct wire_header *header_out, char **payload_out);
void channel_send(enum call_frame type, unsigned number, const void *payload, size_t size);

/* Sends up to LIMIT bytes from FD as one frame, and returns what read() returned. */
ssize_t channel_forward(enum call_frame type, unsigned number, int fd, size_t limit);
void channel_flush(void);

/* request.c. False if PARTS are malformed, or memory is short. */
bool request_read(enum call_frame verb, char *parts, size_t size, struct call_request *request);
void request_free(struct call_request *request);

/* process.c. Failure sets errno. An interpreter has its code on 3 and its results on 4. */
bool process_start(const struct call_request *request, struct process *process);
void process_signal(const struct process *process, int number);
void process_close(struct process *process);
void process_close_end(int *fd);

/* call.c */
void call_begin(const struct wire_header *header, char *parts);
void call_hear(const struct wire_header *header, const char *payload);
void call_abandon(struct call *call);
void call_end(struct call *call, uint32_t status);
void call_note(struct call *call, const char *text);
void call_fail(struct call *call, uint32_t status, const char *why);

/* Whether it has something for its process, and room for something from it. */
bool call_has_input(const struct call *call);
bool call_has_room(const struct call *call);
void call_deliver(struct call *call);
void call_notice_reading(struct call *call);

/* Passes on up to LIMIT bytes from FD as TYPE, and returns what read() returned. */
ssize_t call_forward(struct call *call, enum call_frame type, int fd, size_t limit);
void call_collect(struct call *call, enum call_source source);

/* Says the last word of each call that has sent all, and frees those that hold nothing more. */
void calls_settle(void);

/* python.c: one interpreter, which serves one call at a time. */
extern struct process interpreter;

/* ARGUMENTS are the executor's own, from CALLS_WITH_PYTHON on. */
void python_enable(char **arguments, bool preloads);
void python_enqueue(struct call *call, const struct call_request *request);
void python_take_results(struct call *call);
void python_notice_end(void);

/* Has it reseed its generators as soon as it is idle, and so before any further code. */
void python_reseed(void);
const char *python_describe_end(void);

/* Until it is, it is given no code and no interrupt. */
bool python_is_ready(void);

/* Gives it its next call. Returns the milliseconds until this is due again, or -1. */
int python_settle(void);

/* preload.c: returns once init has handed over the run. */
void preload(void);

/* files.c: the other verbs, each in a child, whose status this returns. */
int files_serve(const struct call_request *request);
