/* Takes over a process that the check has started, as code that a guest had planted in it would. */
#pragma once

#include <sys/user.h>

#include "check/check.h"

/* Starts as {0}. */
struct takeover {
    pid_t pid;
    int memory;
    struct user_regs_struct saved;
    uint64_t scratch; /* the next free address beneath its stack */
};

/* The process must be waiting in a system call, or soon be. */
MUST_USE bool takeover_begin(pid_t pid, struct takeover *takeover, struct error *err);

/* Lets it go on as it was. */
void takeover_end(struct takeover *takeover);
#define AUTO_TAKEOVER CLEANUP(takeover_end)

/* Has it make a system call, with all its rights and limits. Returns the result, or minus errno. */
long takeover_call(struct takeover *takeover, long number, const long arguments[4]);

/* Puts TEXT in its memory, and returns the address. */
long takeover_put(struct takeover *takeover, const char *text);

/* Whether the writable memory of any process of this user's holds those bytes. */
bool takeover_memory_holds(pid_t pid, struct bytes wanted);
