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

/* FINDING is NULL for a check that failed with ERR. */
void host_checks_add(struct arena *arena, struct host_checks *checks, const char *name,
                     const char *finding, const struct error *err);

/* Starts as {0}. */
struct host_survey {
    const char *monitor; /* the chosen one's name; NULL if the choice was refused */
    struct host host;    /* it has no files if that monitor is missing */
};

/* ASKED is the value of --monitor, or NULL. This gives up privileges, as a run does. */
struct host_checks host_check(struct arena *arena, const char *asked, struct host_survey *survey);
