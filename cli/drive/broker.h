/* What `hutch mcp` does for its jailed server: the five things of enum client_ask, for one run. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

/* Starts with its first two members, and `lifeline` at -1. */
struct broker {
    struct arena *arena;
    const char *const *command; /* that starts the run; it ends with NULL */

    pid_t pid;    /* 0 until the first use */
    int lifeline; /* the run's stdout: closing it ends the run */
    const char *id, *folder;
    bool has_ended;
    int status;
    struct strings checkpoints;
    uint64_t denials; /* that it has told of */
};

/* Answers on SOCKET until the server has closed it. */
void broker_serve(struct broker *broker, int socket);

/* Ends the run, which hands back its outputs and its changes, and waits for that. */
void broker_end(struct broker *broker);
