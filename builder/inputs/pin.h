/* Pinning a spec's outside inputs, and fetching them again by their pins. */
#pragma once

#include "builder/store/store.h"
#include "spec/lock.h"

struct build;

struct input_job {
    struct arena *arena;
    const struct store *store;
    const char *folder; /* the spec's, or NULL if there is no checkout */

    struct build *build; /* for steps; it is set wherever `folder` is */

    /* Only for pinning. */
    const struct lock *lock;           /* its packages are resolved already */
    const struct lock_input *previous; /* the pin to keep if it still applies, or NULL */
    bool must_choose_anew;             /* `previous` was for another Python, Node or `ref` */
};

/* Fills in INPUT's revision and files. Those that are newly pinned are then in the store. */
MUST_USE bool input_pin(const struct input_job *job, struct lock_input *input, struct error *err);

MUST_USE bool input_fetch(const struct input_job *job, const struct lock_input *input,
                          struct error *err);
