/*
 * Removing finished work folders while the build goes on. A disk that discards what is freed takes
 * milliseconds for each folder, and that is time spent waiting.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts as {0}. */
struct sweeper {
    pthread_t last; /* each thread waits for the one before it */
    bool is_busy;
};

/* Removes PATH, which is copied, and all beneath it. A failure only gets a warning. */
void sweeper_remove(struct sweeper *sweeper, const char *path);

/* Returns when all is removed. */
void sweeper_wait(struct sweeper *sweeper);
