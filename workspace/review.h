/* A change set as `hutch changes` prints it. What could run code on the host comes first. */
#pragma once

#include <stdio.h>

#include "workspace/change_set.h"

/* FORMAT is "text", "patch" or "json". *IS_WHOLE_OUT says that all of the guest's work is in it. */
MUST_USE bool review_write(FILE *out, const char *format, const struct change_set *set,
                           bool *is_whole_out, struct error *err);
