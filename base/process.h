/* Starting other programs: no shell, no stray descriptors, and none outlives hutch. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Room for a gate with a listener for each grant. */
#define PROCESS_FDS_MAX 72

struct process_plan {
    const char *const *arguments;   /* ends with NULL; the first is looked up in PATH */
    const char *const *environment; /* ends with NULL; NULL for hutch's own */
    const int *fds;  /* the child's descriptor N is fds[N], or /dev/null for -1; it has no others */
    size_t fd_count; /* at least 3 */
};

/* Both ends are closed on exec. */
MUST_USE bool process_pipe(int *reader_out, int *writer_out, struct error *err);

/* The child is killed when the calling thread ends. */
MUST_USE bool process_start(const struct process_plan *plan, pid_t *pid_out, struct error *err);

/* The same for a child that notices by itself when hutch has gone, and then has work to finish. */
MUST_USE bool process_start_lasting(const struct process_plan *plan, pid_t *pid_out,
                                    struct error *err);

/* For a child that is about to exec: sets its descriptors, with ABSENT for -1, and its signals. */
MUST_USE bool process_place_fds(const int *fds, size_t count, int absent);

/* *STATUS_OUT is the exit status, or 128+N for signal N. */
MUST_USE bool process_wait(pid_t pid, int *status_out, struct error *err);

/* Runs a program on INPUT and collects up to LIMIT bytes of its stdout, and of its stderr. */
struct process_output {
    int status;
    struct bytes out, errors;
};
MUST_USE bool process_capture(struct arena *arena, const char *const *arguments, struct bytes input,
                              uint64_t limit, struct process_output *output, struct error *err);

/* Whether this runs as the root who owns this system, which uid 0 in a rootless engine is not. */
bool process_is_system_root(void);

/* The absolute path of a program in PATH or in the system's folders, or NULL. */
const char *process_find(struct arena *arena, const char *name);

/* The path of another hutch program, which is installed beside the running one. */
MUST_USE bool process_sibling(struct arena *arena, const char *name, const char **path_out,
                              struct error *err);
