/* Binds the host's address for a listen grant. The gate gets the socket, and can make no other. */
#pragma once

#include "launch/audit/audit.h"
#include "launch/grants/permit.h"

/* Tells the record and the operator where it listens. */
MUST_USE bool listener_bind(const struct binding *binding, struct audit *audit, int *fd_out,
                            struct error *err);
