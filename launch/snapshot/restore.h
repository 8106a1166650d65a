/* The chores that read a checkpoint. None changes anything before all of it is authenticated. */
#pragma once

#include "base/error.h"

/*
 * These take the path of a launcher's order, and write the machine's state as zstd frames. The
 * first also replaces the files of the run's volumes; the second demands that they are as they
 * were.
 */
MUST_USE bool restore_for_rollback(char **arguments, struct error *err);
MUST_USE bool restore_for_resume(char **arguments, struct error *err);

/* Takes the id of a kept checkpoint, and writes its input disk. */
MUST_USE bool restore_inputs(char **arguments, struct error *err);
