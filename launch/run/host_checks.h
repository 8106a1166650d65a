/* What this host offers a run, found by trying each part as a run would. */
#pragma once

#include "launch/confine/host.h"

struct host_check {
    const char *name;
    bool is_fine;
    const char *finding;
    const char *remedy; /* or NULL */
};

struct host_checks LIST_OF(struct host_check);

/* Also fills HOST, which has no files if QEMU is missing. */
struct host_checks host_check(struct arena *arena, struct host *host);
