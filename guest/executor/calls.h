/*
 * Calls: what a client and an image's executor say to each other. docs/calls.md tells their order.
 *
 * A frame is as on the wire. Each call has a connection of its own on the host, where the subject
 * is 0. The worker joins them on the executor's stdin and stdout, with a call's number as subject.
 */
#pragma once

#include "guest/wire.h"

#define CALLS_VERSION 1
#define CALLS_PROGRAM "/.hutch/executor"
#define CALLS_WITH_PYTHON \
    "python" /* its first argument, with an interpreter; modules to preload follow */
#define CALLS_PRELOADS_MAX 64
#define CALLS_INTERPRETER "/.hutch/interpreter.py"

/* Open at once, and in all of a run. Each has a record, so the second bounds the log. */
#define CALLS_OPEN_MAX 64
#define CALLS_MAX 100000

/*
 * What each side of a call may send before the other gives credit. Of the client's frames only
 * input counts, without its header. Of the executor's, those from CALL_STDOUT to CALL_NOTE count,
 * with theirs.
 */
#define CALL_WINDOW (256U * 1024)
#define CALL_CREDIT_STEP (CALL_WINDOW / 4)

enum call_frame {
    /* The request, which comes first and once: its parts, each a letter, a text and a NUL byte. */
    CALL_EXEC = 1,   /* the arguments of a command */
    CALL_EVAL = 2,   /* Python's code */
    CALL_READ = 3,   /* a path, whose content is the call's stdout */
    CALL_WRITE = 4,  /* a path, whose content is the call's input */
    CALL_PACK = 5,   /* a path, whose tree is the call's stdout, as WIRE_ENTRY and WIRE_CONTENT */
    CALL_UNPACK = 6, /* a path for the tree that is the input, and its name if that is a folder */

    CALL_CREDIT = 10, /* either way: uint32_t */

    /* From the client. Closing its connection ends the call. */
    CALL_INPUT = 11,
    CALL_INPUT_END = 12,
    CALL_SIGNAL = 13, /* uint32_t, for the process group */
    CALL_RESIZE = 14, /* struct wire_terminal */

    /* From the executor. Up to CALL_NOTE each is a stream, cut into frames anywhere. */
    CALL_STDOUT = 20,
    CALL_STDERR = 21,
    CALL_VALUE = 22,     /* repr() of the last expression */
    CALL_TRACEBACK = 23, /* of the exception that ended the code */
    CALL_FIGURE = 24,    /* a PNG file, which an empty frame ends */
    CALL_NOTE = 25,      /* what became of the interpreter */
    CALL_READING = 26,   /* once: the command has read from its stdin */
    CALL_DONE = 27,      /* last: uint32_t, a status as a shell would give it */

    CALL_CUT = 30, /* from the host, last: uint32_t, an enum call_cut; then a sentence */

    /* Between the worker and the executor. */
    CALL_ABANDON = 40, /* its client has gone */
    CALL_PAUSE = 41,   /* before a checkpoint, so that none holds half a frame */
    CALL_PAUSED = 42,  /* the executor is silent until CALL_RESUME */
    CALL_RESUME = 43,  /* subject: an enum call_resumption */
};

enum call_resumption {
    CALL_GOES_ON,
    CALL_WAS_RESTORED, /* which abandons every call */
    CALL_WAS_FORKED,   /* the same, and Python draws its random numbers anew */
};

enum call_part {
    CALL_ARGUMENT = 'a',
    CALL_VARIABLE = 'e',  /* NAME=VALUE */
    CALL_FOLDER = 'd',    /* the working one */
    CALL_HAS_INPUT = 'i', /* without it, stdin is empty */
    CALL_TERMINAL = 't',  /* "ROWS COLUMNS": one terminal for all three streams */
};

enum call_cut {
    CALL_CUT_REFUSED = 1,
    CALL_CUT_LIMIT = 2,
    CALL_CUT_ROLLED_BACK = 3,
    CALL_CUT_ENDED = 4,
};

/* Of CALL_EVAL. */
enum { CALL_STATUS_RAISED = 1, CALL_STATUS_DIED = 125, CALL_STATUS_INTERRUPTED = 130 };

static inline bool call_frame_is_request(unsigned type)
{
    return type >= CALL_EXEC && type <= CALL_UNPACK;
}

static inline bool call_frame_takes_credit(unsigned type)
{
    return type >= CALL_STDOUT && type <= CALL_NOTE;
}
