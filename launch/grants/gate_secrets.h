/* A run's secrets on their way to its gate. The supervisor then wipes them, unless the run may
 * fork. */
#pragma once

#include "base/json_writer.h"
#include "launch/grants/permit.h"
#include "launch/snapshot/file.h"

/* Starts as {0}. */
struct gate_secrets {
    struct buffer values[PLAN_GRANTS_MAX]; /* by grant; one that is not bound has no `data` */
    struct snapshot_key authority;         /* the seed of the gate's CA */
};

void gate_secrets_wipe(struct gate_secrets *secrets);
void gate_secret_text_wipe(struct buffer *text);

/* Writes those that are not gone to the empty file FD, for forks. */
MUST_USE bool gate_secrets_bequeath(const struct permit *permit, const struct gate_secrets *secrets,
                                    int fd, struct error *err);

/* LINEAGE is the id of the run whose guest booted. INHERITED is that file for a fork, or else -1.
 */
MUST_USE bool gate_secrets_read(const struct permit *permit, const char *lineage, int inherited,
                                struct gate_secrets *secrets, struct error *err);

/* The members "secrets" and "authority" of the gate's setup. */
void gate_secrets_put(struct json_writer *json, const struct plan *plan,
                      const struct gate_secrets *secrets);
