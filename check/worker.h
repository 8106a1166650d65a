/* The trial of the worker, which belongs to the property of isolation. */
#pragma once

#include "check/probe.h"
#include "check/takeover.h"

MUST_USE bool try_worker(struct check *check, struct error *err);

MUST_USE bool worker_take_over(const struct probe *probe, struct takeover *takeover,
                               struct error *err);
