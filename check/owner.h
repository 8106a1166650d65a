/* Trials of what a run's owner could give away unawares. */
#pragma once

#include "check/check.h"

MUST_USE bool owner_try_resume(struct check *check, struct error *err);
MUST_USE bool owner_try_variable(struct check *check, struct error *err);
MUST_USE bool owner_try_terminal(struct check *check, struct error *err);
