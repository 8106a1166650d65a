/* Listen grants: a host address whose connections become streams to a port of the guest. */
#pragma once

#include "launch/gate/gate.h"

/* Until the guest has greeted, connections wait in the kernel's queue. */
void listen_start(struct gate *gate);
void listen_stop(struct gate *gate);

void listen_accept(struct gate *gate, size_t grant);
