/* System call filters, made from lists that stand beside the code that needs them. */
#pragma once

#include <sched.h>
#include <seccomp.h>

#include "base/arena.h"
#include "base/error.h"

struct filter_rule {
    const char *calls;             /* names, separated by spaces */
    struct scmp_arg_cmp condition; /* on one argument; left out, the rule always holds */
};

struct filter_rules LIST_OF(struct filter_rule);

/* The rule for a clone() that makes a thread, and no process or namespace. */
#define FILTER_CLONE_FLAGS \
    (CLONE_THREAD | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
     CLONE_NEWPID | CLONE_NEWNET)
#define FILTER_THREADS_ONLY \
    { \
        "clone", \
        { \
            0, SCMP_CMP_MASKED_EQ, FILTER_CLONE_FLAGS, CLONE_THREAD \
        } \
    }

/*
 * Binds every thread and all their children, for good, and sets no_new_privs. ACTION is for the
 * listed calls and OTHERWISE for the rest. A call of another ABI kills.
 */
MUST_USE bool filter_install(const struct filter_rules *rules, uint32_t action, uint32_t otherwise,
                             struct error *err);
