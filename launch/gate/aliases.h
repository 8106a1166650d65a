/*
 * Public addresses for a relay of version 1, which has none to give. It does listen at any address
 * that an answer holds in place of a name, and then calls that address.
 */
#pragma once

#include "launch/gate/host.h"

/* Such a relay has 1,024 routes, and is slow to give up those of addresses. */
#define ALIASES_MAX 256

/* Starts as {0}. */
struct aliases {
    struct {
        struct host_name name;
        char address[sizeof "255.255.255.255"];
    } items[ALIASES_MAX];
    size_t count;
};

/* NAME's address, which is the same in every gate. If there is none left, NAME itself. */
const char *aliases_add(struct aliases *aliases, const struct host_name *name);

/* If HOST is such an address, it becomes the name. */
void aliases_translate(const struct aliases *aliases, struct host_name *host);
