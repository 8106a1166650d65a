/* Running a step's program to its end: feeding it, and following its output. */
#pragma once

#include "builder/hermetic/log.h"
#include "builder/hermetic/step.h"
#include "builder/tree/content.h"

struct execution {
    const char *title;
    const char *const *arguments, *const *environment; /* each ends with NULL */
    struct step_feed feed;
    content_sink *read;                        /* takes its stdout */
    bool (*has_succeeded)(const void *reader); /* NULL if the status says it all */
    void *reader;
    int errors; /* its stderr; -1 to send that with stdout */
};

/* The progress that is shown is LOG's, to which the reader adds. */
MUST_USE bool execution_run(const struct execution *execution, const struct step_log *log,
                            int *status_out, struct error *err);
