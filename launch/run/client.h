/* Asking live runs things: for the commands that steer a run. */
#pragma once

#include <sys/types.h>

#include "launch/run/control.h"

struct control_client {
    int fd;
    pid_t supervisor; /* 0 if it is in a pid namespace that can't be seen from here */
};

/* Sends a request to the run whose folder that is. The caller closes CLIENT_OUT in any case. */
MUST_USE bool client_send(const char *folder, const char *verb, const char *argument,
                          struct control_client *client_out, struct error *err);

/* Call it once `fd` is readable. A refusal becomes ERR. */
MUST_USE bool client_receive(struct arena *arena, const struct control_client *client,
                             const cJSON **answer_out, struct error *err);

bool client_run_is_suspended(const struct control_client *client);
void client_close(struct control_client *client);

/* A whole call, which waits for as long as the run lives. ARGUMENT and ANSWER_OUT may be NULL. */
MUST_USE bool client_call_folder(struct arena *arena, const char *folder, const char *verb,
                                 const char *argument, const cJSON **answer_out, struct error *err);

/* The same, but the connection stays open for what follows the answer. */
MUST_USE bool client_open_call(struct arena *arena, const char *folder, const char *verb,
                               const char *argument, struct control_client *client_out,
                               const cJSON **answer_out, struct error *err);

/* A whole call to the live run with that name or id. */
MUST_USE bool client_call(struct arena *arena, const char *run, const char *verb,
                          const char *argument, const cJSON **answer_out, struct error *err);
