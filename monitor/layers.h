/*
 * Which pages each layer of the saved machine holds, and so which the next one needs. Pure.
 *
 * A new layer takes in those beneath it that are no larger than itself. So the stack stays low, and
 * a page that does not change is written again only into a layer of twice the size.
 */
#pragma once

#include "monitor/devices/memory.h"
#include "monitor/protocol.h"

struct layers {
    uint64_t *pages[MONITOR_LAYERS_MAX]; /* a set for each, like the memory's `written` */
    unsigned count;
};

/*
 * Makes a layer of all that differs from the lowest BASE ones, or from fewer, in place of the rest.
 * Gives its pages, and clears `written`.
 */
const uint64_t *layers_push(struct layers *layers, uint64_t base, struct memory *memory);

/* The pages that a whole machine needs. */
void layers_list_used(const struct layers *layers, const struct memory *memory,
                      uint64_t *pages_out);
