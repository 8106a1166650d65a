/* Measures the time stamp counter against the host's clock. */
#include "launch/confine/host_counter.h"

#include <time.h>

#include "base/attributes.h"

/* A reading is good to about 100 ns, so this span gives the rate to 10 parts in a million. */
#define SPAN_NANOSECONDS 10000000
#define TRIES 5

struct reading {
    uint64_t ticks, nanoseconds;
};

/* The narrowest of several tries is one that the scheduler did not interrupt. */
static struct reading take_reading(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;

    for (int i = 0; i < TRIES; i++) {
        struct timespec now;
        uint64_t before = __builtin_ia32_rdtsc();
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest)
            best = (struct reading){before + width / 2,
                                    (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec};
        narrowest = SMALLER(narrowest, width);
    }
    return best;
}

uint64_t host_counter_khz(void)
{
    struct reading first = take_reading();
    struct reading last = first;

    while (last.nanoseconds - first.nanoseconds < SPAN_NANOSECONDS)
        last = take_reading();
    return (uint64_t)(1e6 * (double)(last.ticks - first.ticks) /
                      (double)(last.nanoseconds - first.nanoseconds));
}
