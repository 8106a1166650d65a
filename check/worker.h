/* The trial of the worker, which belongs to the property of isolation. */
#pragma once

#include "check/check.h"

MUST_USE bool try_worker(struct check *check, struct error *err);
