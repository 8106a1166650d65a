/* The gate's event loop. */
#pragma once

#include "launch/gate/gate.h"

/* Reports that the gate has started, and returns when the supervisor has told it to finish. */
MUST_USE bool gate_run(struct gate *gate, struct error *err);
