/* The `io` limit. A request is paid for afterwards, so that one of any size gets its turn. */
#include "monitor/devices/throttle.h"

#include "base/attributes.h"

#define SECOND ((uint64_t)1000000000)

/* What an idle guest can save up. */
#define BURST (SECOND / 10)

uint64_t throttle_opens_at(const struct throttle *throttle)
{
    return LARGER(throttle->bytes_paid_at, throttle->operations_paid_at);
}

static uint64_t pay(uint64_t paid_at, uint64_t amount, uint64_t rate, uint64_t now)
{
    return LARGER(paid_at, now - SMALLER(now, BURST)) + amount * SECOND / rate;
}

void throttle_charge(struct throttle *throttle, uint64_t bytes, uint64_t now)
{
    throttle->bytes_paid_at = pay(throttle->bytes_paid_at, bytes, throttle->bytes_per_second, now);
    throttle->operations_paid_at =
        pay(throttle->operations_paid_at, 1, throttle->operations_per_second, now);
}
