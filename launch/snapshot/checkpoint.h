/* Where checkpoints lie, and start one. A run's own are in its folder, and end with it. */
#pragma once

#include "launch/snapshot/file.h"
#include "launch/snapshot/note.h"

/* In the state folder, for those that are kept. */
#define CHECKPOINT_FOLDER "checkpoints"
#define CHECKPOINT_SUFFIX ".checkpoint"

/* Beside one in a run's folder: a folder with a hard link to each of its layers' files. */
#define CHECKPOINT_LAYERS_SUFFIX ".layers"

struct checkpoint_file {
    const char *id, *path;
    const char *run; /* the name of the run that it ends with; NULL if it is kept */
    uint64_t size;   /* with the layers that no older one has */
    uint64_t made;   /* in microseconds since 1970 */
};

struct checkpoint_files LIST_OF(struct checkpoint_file);

void checkpoint_sort(struct checkpoint_files *files); /* oldest first */

/* Adds the checkpoints in FOLDER, which may be absent. RUN is for their member of that name. */
MUST_USE bool checkpoint_list(struct arena *arena, const char *folder, const char *run,
                              struct checkpoint_files *files, struct error *err);

/* Starts as CHECKPOINT_INIT. */
struct checkpoint {
    int fd;
    struct snapshot_file file; /* just after the note */
    struct checkpoint_note note;
};

#define CHECKPOINT_INIT {.fd = -1}

void checkpoint_close(struct checkpoint *checkpoint);
#define AUTO_CHECKPOINT CLEANUP(checkpoint_close)

/* A run, as the holder of the checkpoints that end with it. */
struct checkpoint_owner {
    const char *folder;
    struct digest secret; /* only its supervisor's memory holds this part of their keys */
};

/* OWNER is NULL for one that is kept. */
MUST_USE bool checkpoint_key(const char *id, const struct checkpoint_owner *owner,
                             struct snapshot_key *key_out, struct error *err);

/* Looks among OWNER's own, unless that is NULL, and then among the kept ones. With no OWNER, the
 * note also lacks the grants that were revoked later. */
MUST_USE bool checkpoint_open(struct arena *arena, const char *id,
                              const struct checkpoint_owner *owner, struct checkpoint *checkpoint,
                              struct error *err);

/* The file at PATH, and then its links to layers. */
MUST_USE bool checkpoint_remove_file(const char *path, struct error *err);
void checkpoint_remove(const char *id, const struct checkpoint_owner *owner);
