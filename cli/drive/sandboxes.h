/*
 * The runs of one `hutch mcp`: its own, which has the number 0, and the forks that it has made. The
 * model knows them only by these numbers, and so can name no other run.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Each leaves a log, and a change set if there is a workspace. */
#define SANDBOXES_FORKS_MAX 1000

struct sandboxes_run {
    const char *id, *folder;
    size_t parent;
    bool has_ended;
    int status;
    uint64_t denials; /* that the model has been told of */
};

/* Starts with its first two members, and `lifeline` at -1. */
struct sandboxes {
    struct arena *arena;
    const char *const *command; /* that starts the first; it ends with NULL */

    pid_t pid;    /* of the first, until it has been waited for */
    int lifeline; /* its stdout: closing that ends it */
    struct LIST_OF(struct sandboxes_run) all;
};

/* Boots the first at the first use. Fails unless that one lives, and NUMBER was given out. */
MUST_USE bool sandboxes_find(struct sandboxes *sandboxes, uint64_t number, struct error *err);

/* For one that was found. */
MUST_USE bool sandboxes_need_alive(struct sandboxes *sandboxes, size_t number, struct error *err);

/* Runs `hutch VERB ID [OPTION]` for it, with OUT as stdout, and gives the status. */
int sandboxes_steer(const struct sandboxes *sandboxes, size_t number, const char *verb,
                    const char *option, int out);

/* The fork is then the last of `all`. */
MUST_USE bool sandboxes_fork(struct sandboxes *sandboxes, size_t parent, struct error *err);

/* Its own forks end with it. Each hands back its changes first, and is named in ENDED_OUT. */
MUST_USE bool sandboxes_end_fork(struct sandboxes *sandboxes, size_t number,
                                 struct buffer *ended_out, struct error *err);

/* Ends all of them and waits for that. Gives the first's status, or else a fork's failure. */
int sandboxes_end(struct sandboxes *sandboxes);
