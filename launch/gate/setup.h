/* Turns the supervisor's setup document into a gate that has all it will ever need from the host.
 */
#pragma once

#include "launch/gate/gate.h"

/*
 * GATE starts zeroed. This binds listeners, and reads the trust store and /etc/resolv.conf, so
 * it comes before the gate is confined.
 */
MUST_USE bool setup_gate(struct gate *gate, struct bytes document, struct error *err);
