/*
 * A machine's state, to and from QEMU, as its ordinary migration stream. The stream is never
 * parsed, and a guest may have taken QEMU over, so it is bounded in size and time.
 *
 * The chores that use this have the monitor's socket as their stdout.
 */
#pragma once

#include "launch/monitor/qmp.h"
#include "launch/snapshot/order.h"
#include "launch/snapshot/vault.h"

/* Stops the guest, and waits for its disks. QMP starts as {0}, and `received` must be freed. */
MUST_USE bool migration_pause(struct qmp *qmp, struct error *err);

/* Fails if the guest has read or written any disk but its root. */
MUST_USE bool migration_check_disks_unused(struct qmp *qmp, struct error *err);

enum migration_extent { MIGRATION_WHOLE, MIGRATION_WITHOUT_LOW_MEMORY };

/* Puts the state of the paused guest into VAULT, which must stay within SIZE_MAX bytes. */
MUST_USE bool migration_save(struct qmp *qmp, const struct order *order,
                             enum migration_extent extent, struct vault *vault, uint64_t size_max,
                             struct error *err);

MUST_USE bool migration_continue(struct qmp *qmp, struct error *err);

/* A chore: lets the guest go on, whatever became of the chore that paused it. */
MUST_USE bool migration_recover(char **arguments, struct error *err);

/* A chore: gives a new monitor the launcher's `state`, a series of zstd frames, and sees it run. */
MUST_USE bool migration_restore(char **arguments, struct error *err);
