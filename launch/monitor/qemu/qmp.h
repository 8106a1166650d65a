/* Asking QEMU things. A guest may have taken it over, so answers are bounded in size and time. */
#pragma once

#include "base/json.h"
#include "launch/monitor/monitor.h"

struct qmp_request {
    const char *command;
    const char *arguments; /* a JSON object, or NULL */
    const int *fd;         /* goes with the request, or is NULL */
    unsigned seconds;      /* of silence to bear; 0 for MONITOR_PATIENCE_SECONDS */
};

/* Gives what the command returned. The next call passes over an answer that came too late. */
MUST_USE bool qmp_ask(struct arena *arena, struct monitor_control *control,
                      const struct qmp_request *request, const cJSON **return_out,
                      struct error *err);
