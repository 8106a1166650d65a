/* Trials of who may drive a run, and of the process that reads an executor's replies. */
#pragma once

#include "check/check.h"

MUST_USE bool executor_try_absent(struct check *check, struct error *err);
MUST_USE bool executor_try_policy(struct check *check, struct error *err);
MUST_USE bool executor_try_stranger(struct check *check, struct error *err);
MUST_USE bool executor_try_client(struct check *check, struct error *err);
