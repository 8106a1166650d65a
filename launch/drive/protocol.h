/*
 * hutch-client reads an executor's replies for `exec`, `eval`, `cp` and `mcp`, in a jail like the
 * worker's. This is what it and the command that started it say to each other, on a packet socket.
 */
#pragma once

#include "guest/executor/calls.h"

/* Beside stdin, stdout and stderr. Only a client for one call has the last. */
enum { CLIENT_FD_PARENT = 3, CLIENT_FD_CALL, CLIENT_FD_COUNT };

/*
 * Its first argument. For one call, each packet from its parent is a frame to pass on, and the
 * first is the request.
 */
#define CLIENT_STREAMS "streams" /* the call has the three streams */
#define CLIENT_SEND "send"       /* the same for a copy, so the guest may not be silent for long */
#define CLIENT_FILE "file"       /* stdout is to be the packed file */
#define CLIENT_TREE "tree"       /* then what cli/client/packed.c reads */
#define CLIENT_SHOW \
    "show"               /* no call: stdin and CLIENT_FD_CALL hold what a detached run printed \
                          */
#define CLIENT_MCP "mcp" /* then the image's plan, as JSON, on CLIENT_FD_CALL */

/* Of CLIENT_FILE: the path is a folder. */
#define CLIENT_STATUS_FOLDER 3

/*
 * What the MCP server may ask for: one of these, the number of a sandbox, a space and any text.
 * Nothing else is within its reach. The first sandbox is 0, and its forks count from 1.
 */
enum client_ask {
    CLIENT_ASK_CALL = 'c',       /* boots at first; the answer has a new connection */
    CLIENT_ASK_CHECKPOINT = 'k', /* the answer is its number */
    CLIENT_ASK_ROLLBACK = 'r',   /* to the checkpoint with this number */
    CLIENT_ASK_CHANGES = 'w',    /* the workspace's patch goes to the pipe that comes with this */
    CLIENT_ASK_DENIALS = 'd',    /* the answer has a line for each new one */
    CLIENT_ASK_FORK = 'f',       /* the answer is for the model, and starts with the fork's name */
    CLIENT_ASK_END_FORK = 'e',   /* the answer names each that has ended, and its run */
};

/* With its number, a fork's name for the model. */
#define CLIENT_FORK_PREFIX "fork-"

/* An answer is one of these, and then a text. */
enum { CLIENT_DONE = 'y', CLIENT_NOT_DONE = 'n' };

#define CLIENT_TEXT_MAX (32 * 1024)
