/*
 * A language server for specs. It reads the files that a spec names, its lock and the cached list
 * of packages; it writes no file, starts no program and opens no connection.
 */
#pragma once

#include "spec/lsp/frame.h"

/* Starts as {0}. */
struct lsp_server {
    struct frame_reader reader;
    struct buffer output; /* what is to be sent */
    struct open_file *files;
    bool is_initialized, is_shut_down, has_exited;
};

void server_free(struct lsp_server *server);
#define AUTO_SERVER CLEANUP(server_free)

/* Takes the next bytes from the client, and answers each message that they complete. */
MUST_USE bool server_receive(struct lsp_server *server, struct bytes input, struct error *err);

/* Lints the documents that changed. Called when no input waits, so that typing is never queued. */
void server_publish(struct lsp_server *server);
