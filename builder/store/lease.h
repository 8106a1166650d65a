/*
 * Leases on entries that are used while `hutch gc` runs. Whoever uses one holds its lease, and
 * whoever removes or fills one holds it alone. Nobody waits for a lease, as its holder may be
 * suspended.
 */
#pragma once

#include <stdbool.h>

#include "base/attributes.h"

/* Ends the name of an entry in the cache that is not whole. Unless it is in use, it is garbage. */
#define CACHE_UNFINISHED ".work"

/*
 * OPERATION is LOCK_SH or LOCK_EX, and closing *FD_OUT ends the lease. Failure sets errno:
 * EWOULDBLOCK if another lease is in the way, and ENOENT if the entry is gone or was replaced.
 */
MUST_USE bool lease_take(const char *path, int operation, int *fd_out);
