/*
 * What the gates on one node share about each destination, through one file. Rates are buckets in
 * its mapped bytes. An open connection is a lock on one byte far past its end, so the kernel gives
 * the place back however a gate ends. The file holds no names.
 */
#pragma once

#include "base/error.h"
#include "launch/gate/host.h"
#include "launch/gate/meter.h"

struct share {
    meter_bucket rate, bandwidth;
};

struct shares {
    int fd;
    struct share *table;
    uint64_t held[LINK_STREAM_COUNT]; /* by stream: the byte that it has locked, or 0 */
};

MUST_USE bool shares_open(int fd, struct shares *shares, struct error *err);

/* Two destinations rarely get the same buckets, and are then slowed together. */
struct share *shares_find(const struct shares *shares, const struct destination *destination);

/* Takes one of DESTINATION's CAP places for STREAM. False if all are taken. */
MUST_USE bool shares_claim(struct shares *shares, uint16_t stream,
                           const struct destination *destination, uint64_t cap);
void shares_release(struct shares *shares, uint16_t stream);
