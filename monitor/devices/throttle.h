/* The `io` limit: bytes and operations a second, over all of a guest's disks but its root. */
#pragma once

#include <stdint.h>

/* Times are nanoseconds on a clock that never jumps. Starts with only the rates, which are not 0.
 */
struct throttle {
    uint64_t bytes_per_second, operations_per_second;
    uint64_t bytes_paid_at, operations_paid_at;
};

/* The next request has to wait until then. */
uint64_t throttle_opens_at(const struct throttle *throttle);

/* For a request of at most CHAIN_BYTES_MAX that starts at NOW. */
void throttle_charge(struct throttle *throttle, uint64_t bytes, uint64_t now);
