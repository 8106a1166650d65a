/*
 * What the gate gives up before it reads the guest's first byte. It stays in the network namespace
 * that it was started in, and keeps nothing else of the host.
 */
#pragma once

#include "base/error.h"

/* A root that holds only /etc/hosts; no privileges; bounded memory. */
MUST_USE bool confine_process(struct error *err);

/* Only the system calls that moving bytes and resolving names need. */
MUST_USE bool confine_system_calls(struct error *err);
