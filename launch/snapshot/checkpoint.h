/* Where checkpoints lie, and opening one. A run's own are in its folder, and end with it. */
#pragma once

#include "base/json.h"
#include "launch/snapshot/order.h"
#include "launch/snapshot/vault.h"

/* In the state folder, for those that are kept. */
#define CHECKPOINT_FOLDER "checkpoints"
#define CHECKPOINT_SUFFIX ".checkpoint"

struct checkpoint_file {
    const char *id, *path;
    const char *run;     /* the name of the run that it ends with; NULL if it is kept */
    uint64_t size, made; /* `made` is in microseconds since 1970 */
};

struct checkpoint_files LIST_OF(struct checkpoint_file);

/* Adds the checkpoints in FOLDER, which may be absent. RUN is for their member of that name. */
MUST_USE bool checkpoint_list(struct arena *arena, const char *folder, const char *run,
                              struct checkpoint_files *files, struct error *err);

/* Starts as CHECKPOINT_INIT. */
struct checkpoint {
    int fd;
    struct vault vault; /* just after the note */
    const cJSON *note;
    const cJSON *order; /* from the note: what the launcher said of its run */
};

#define CHECKPOINT_INIT {.fd = -1}

void checkpoint_close(struct checkpoint *checkpoint);
#define AUTO_CHECKPOINT CLEANUP(checkpoint_close)

/* For a kept one, and for one of RUN's own: nobody can read that once the launcher has gone. */
MUST_USE bool checkpoint_key(const char *id, struct vault_key *key_out, struct error *err);
MUST_USE bool checkpoint_key_in_run(const struct order *run, const char *id,
                                    struct vault_key *key_out, struct error *err);

/* Looks among RUN's own, unless that is NULL, and then among the kept ones. */
MUST_USE bool checkpoint_open(struct arena *arena, const char *id, const struct order *run,
                              struct checkpoint *checkpoint, struct error *err);
