/* The processes that hutch-oci leaves behind for an engine to adopt: a container's, or an exec's.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* Where the engine wants the process's terminal and its id. Either may be NULL. */
struct child_handover {
    const char *console_socket, *pid_file;
};

/* Takes the oomScoreAdj of an engine's PROCESS, for this process and so for its children. */
MUST_USE bool child_take_oom_score(const cJSON *process, struct error *err);

/* Does WORK in a new process, which has a session of its own. Its status is then 0 or 125. */
typedef bool child_work(const void *context, struct error *err);
MUST_USE bool child_start(const struct child_handover *handover, child_work *work,
                          const void *context, pid_t *pid_out, struct error *err);

MUST_USE bool child_announce(const struct child_handover *handover, pid_t pid, struct error *err);

/* For one that is not handed over after all. PID may be 0. */
void child_end(pid_t pid);

/* COMMAND is a `struct strings` that ends with NULL. Returns only on failure. */
MUST_USE bool child_become_launcher(const void *command, struct error *err);
