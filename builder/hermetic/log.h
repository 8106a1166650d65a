/* A step's output: kept in a file, searched for progress, and quoted when the step fails. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

/* A kernel's log is 30 KiB. A step that prints this much is in a loop, and would fill the disk. */
#define LOG_SIZE_MAX (256 * MIB)

/* Starts as {.fd = the file}. */
struct step_log {
    int fd;
    uint64_t size;
    uint64_t done, total; /* from the last line "progress DONE TOTAL" */
    struct buffer line;   /* the one that has not ended yet */
    struct buffer recent; /* the last few KiB */
};

void step_log_free(struct step_log *log);

/* Takes output in pieces of any size. An empty piece marks the end. */
MUST_USE bool step_log_add(struct step_log *log, struct bytes output, struct error *err);

/* Appends the last lines, printable, each after a newline. They fit in an error's message. */
void step_log_tail(const struct step_log *log, struct buffer *out);

/* The same for any program's OUTPUT. */
void step_log_quote(struct bytes output, struct buffer *out);
