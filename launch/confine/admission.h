/*
 * Admission: keeps the sum over all runs within the policy's caps for the node.
 *
 * The ledger is the kernel's table of file locks, so it needs no daemon and can't go stale. For
 * each resource a run holds a read lock on a range of the ledger as long as its share, and the
 * kernel drops it when the launcher ends, however that ends.
 *
 * A run claims first and counts afterwards, so of two that race at least one sees the other. There
 * is no lock to wait for, which a suspended launcher could hold.
 */
#pragma once

#include "verify/policy.h"

/*
 * LEDGER is any folder that all of the launchers can read. COPIES are memory files, each of which
 * counts as memory once, however many runs hold it. Closing *CLAIM_OUT frees the share.
 */
MUST_USE bool admission_claim(const char *ledger, const struct node_caps *caps,
                              const struct node_caps *share, const int *copies, size_t copy_count,
                              int *claim_out, struct error *err);
