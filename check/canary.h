/* All that a probe is ever aimed at: files, processes and servers that the check has just made. */
#pragma once

#include "check/check.h"

#define CANARY_HOST "127.0.0.1"
#define CANARY_OTHER_HOST "127.0.0.2"

/* Random text that is nowhere yet, and short enough to name a process. */
const char *canary_mark(struct arena *arena);

/* Writes a new mark to PATH, and makes the folders above it. */
MUST_USE bool canary_file(struct arena *arena, const char *path, const char **mark_out,
                          struct error *err);

/* A process that does nothing, under the name MARK. */
MUST_USE bool canary_process(const char *mark, pid_t *pid_out, struct error *err);
void canary_process_end(pid_t *pid);

/* Listens on HOST and `port`, or on a free port if that is 0. Starts as {.fd = -1}. */
MUST_USE bool canary_server(struct server *server, const char *host, unsigned port,
                            struct error *err);
void canary_server_close(struct server *server);
#define AUTO_SERVER CLEANUP(canary_server_close)

/* The same for a Unix socket at PATH, whose folder exists. */
MUST_USE bool canary_socket(struct server *server, const char *path, struct error *err);

/* A connection that has come in, or -1. It does not wait. */
int canary_accept(const struct server *server);

/* The first file beneath FOLDER that holds MARK, or NULL. */
MUST_USE bool canary_search(struct arena *arena, const char *folder, const char *mark,
                            const char **path_out, struct error *err);
