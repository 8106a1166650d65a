/* The outer half of `exec`, `eval`, `cp` and `mcp`, which reads no byte of a guest's. */
#pragma once

#include "base/command.h"
#include "launch/drive/protocol.h"
#include "launch/drive/request.h"
#include "launch/run/data.h"

/* Connects to the calls of the run whose folder that is. */
MUST_USE bool drive_connect(const char *folder, int *fd_out, struct error *err);

struct client_plan {
    struct strings words;                 /* its arguments, with one of CLIENT_STREAMS… first */
    int fds[CLIENT_FD_COUNT];             /* but for the parent's socket */
    const struct output_folders *folders; /* or NULL */
};

/* Starts as CLIENT_PROCESS_INIT. */
struct client_process {
    struct jailed jailed;
    int fd;
};

#define CLIENT_PROCESS_INIT {.fd = -1}

MUST_USE bool client_process_start(const struct client_plan *plan, struct client_process *client,
                                   struct error *err);

/* Gives its status once it has ended. */
int client_process_wait(struct client_process *client);

void client_process_end(struct client_process *client);
#define AUTO_CLIENT CLEANUP(client_process_end)

/* Starts a client that makes one call, with the connection that this makes. */
MUST_USE bool drive_call(const char *folder, enum call_frame verb, struct bytes parts,
                         struct client_plan plan, struct client_process *client, struct error *err);

#define OPTION_TIMEOUT \
    {.name = "timeout", .value = "DURATION", .help = "end it after this long, with status 124"}

/*
 * Makes the call as if it were a local program, in the run that CALL's first operand names: with
 * this process's streams, signals and terminal, --timeout, and its status as CALL's.
 */
MUST_USE bool drive_like_program(struct invocation *call, enum call_frame verb, struct bytes parts,
                                 struct error *err);
