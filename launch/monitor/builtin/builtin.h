/* What the files of this folder share. */
#pragma once

#include "launch/monitor/monitor.h"

/* control.c. FD goes along, unless it is NULL. */
MUST_USE bool builtin_ask(struct monitor_control *control, struct monitor_request request,
                          const int *fd, struct error *err);

/* The answer to the last question. A refusal is an error. */
MUST_USE bool builtin_hear(struct monitor_control *control, unsigned patience_seconds,
                           struct monitor_answer *answer_out, struct error *err);

/* features.c. Pure. */
struct strings builtin_name_features(struct arena *arena, const uint32_t values[FEATURE_WORDS]);
