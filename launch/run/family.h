/*
 * A run and its forks. They share their budgets through two memory files. Each fork's supervisor
 * keeps a connection to its parent's, its tie, on which it is told what it may still do.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum family_file {
    FAMILY_OUTPUT,  /* for the workers. Each fork also locks one byte of it, as its place */
    FAMILY_TRAFFIC, /* for the gates; -1 in a run that can have no forks */
    FAMILY_FILES
};

/* From a parent. It says all, so a later one replaces an earlier. */
struct fork_order {
    uint64_t number;
    uint64_t active, gone; /* the parent's grants */
    uint64_t stop_ms;      /* as for `hutch stop`, or LIMIT_NONE */
};

/* From a fork: when it has news, and as a sign of life while its parent waits. */
struct fork_report {
    uint64_t number;  /* of the last order that holds in it and in all of its own forks */
    uint64_t is_over; /* its guest and those forks have ended, and it only writes its results */
    char kept[48];    /* empty; or the id of a checkpoint that it or one of those forks keeps */
};

struct fork_tie {
    int fd, pidfd;
    uint64_t told;     /* the number of the last order that was sent */
    uint64_t heard_at; /* by the run's `awake_ms` */
    struct fork_report report;
};

struct run_family {
    int files[FAMILY_FILES];

    /* As a parent. */
    struct arena arena;
    struct LIST_OF(struct fork_tie) ties;
    uint64_t adopted; /* so far */
    int events;       /* an epoll set of the ties, or -1 */
    struct fork_order order;

    /* As a fork. */
    int parent, place;
    struct fork_order obeyed;
    struct fork_report report;
    uint64_t reported_at;
};

#define FAMILY_INIT {{-1, -1}, .events = -1, .order.stop_ms = LIMIT_NONE, .parent = -1, .place = -1}
