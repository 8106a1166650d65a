/* Spreading tasks that don't depend on each other over the host's processors. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* How many processors this process may use. */
unsigned parallel_processors(void);

/* Runs beside other tasks, so it may use no arena but one of its own. */
typedef bool parallel_task(void *context, size_t index, struct error *err);

/*
 * Calls TASK for each index below COUNT, starting them in order. After a failure no more are
 * started, and the error is that of the lowest index that failed, as it would be in a loop.
 */
MUST_USE bool parallel_each(size_t count, parallel_task *task, void *context, struct error *err);
