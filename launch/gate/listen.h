/* Listen grants: a host address whose connections become streams to a port of the guest. */
#pragma once

#include "launch/gate/gate.h"

/* Before the gate is confined. It tells the operator and the record where it listens. */
MUST_USE bool listen_bind(struct gate *gate, size_t grant, const char *value, struct error *err);

/* Until the guest has greeted, connections wait in the kernel's queue. */
void listen_start(struct gate *gate);
void listen_stop(struct gate *gate);

void listen_accept(struct gate *gate, size_t grant);
