/* Property 2's trials of HTTP: what the gate lets a request say, and where it puts a secret. */
#pragma once

#include "check/check.h"

MUST_USE bool try_fronting(struct check *check, struct error *err);
MUST_USE bool try_overlap(struct check *check, struct error *err);
MUST_USE bool try_secret(struct check *check, struct error *err);
