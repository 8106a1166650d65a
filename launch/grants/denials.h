/* The last things that the gate denied, for a driver to pass on to its model. */
#pragma once

#include "base/json.h"
#include "base/text.h"

#define DENIALS_KEPT 8

/* Starts as {0}. */
struct denials {
    struct printable last[DENIALS_KEPT];
    uint64_t count;
};

/* RECORD is the gate's. */
void denials_add(struct denials *denials, const cJSON *record);

/* Appends a line for each different one that is kept, and came after the first SINCE. */
void denials_list(const struct denials *denials, uint64_t since, struct buffer *out);
