/* `build --reuse`: taking the kernel from a trusted image, in place of compiling it. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/kernel/kernel.h"

/* Starts as DONOR_INIT. Its kernel is in memory until it is closed, and never in a cache. */
struct donor {
    struct kernel kernel;
    int fd;
};

#define DONOR_INIT {.fd = -1}

void donor_close(struct donor *donor);
#define AUTO_DONOR CLEANUP(donor_close)

/*
 * NAME is an image's folder or archive, or its name in a registry. One that the policy does not
 * trust is an error. It becomes BUILD's donor if its kernel has the same inputs as BUILD's; if it
 * has not, a note says what differs.
 */
MUST_USE bool donor_offer(struct build *build, const char *name, struct donor *donor,
                          struct error *err);
