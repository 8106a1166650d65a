/* The chores of a warm start. Each takes the path of a launcher's order. */
#pragma once

#include "base/error.h"

/* In the state folder. */
#define WARM_FOLDER "warm"

/* Saves a guest that has booted and holds nothing of its run, and lets it go on. */
MUST_USE bool warm_save(char **arguments, struct error *err);

/*
 * These fail unless there is a whole snapshot of this very machine, and write its state as zstd
 * frames. The first fills and seals the launcher's low memory. The second checks one that it got
 * from another run.
 */
MUST_USE bool warm_load(char **arguments, struct error *err);
MUST_USE bool warm_share(char **arguments, struct error *err);
