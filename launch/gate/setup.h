/* Turns the supervisor's setup document into a gate that has all it will ever need from the host.
 */
#pragma once

#include "launch/gate/gate.h"

/* GATE starts zeroed. This reads the host's settings, so it comes before the jail closes. */
MUST_USE bool setup_gate(struct gate *gate, struct bytes document, struct error *err);
