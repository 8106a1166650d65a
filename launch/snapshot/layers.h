/*
 * The layers of a run's saved machine. A layer is in a sealed memory file while a guest maps it or
 * a fork may need it, and in an encrypted file while a checkpoint does. Each checkpoint has a hard
 * link to that file, so the file system frees it with the last of them.
 */
#pragma once

#include "launch/confine/ceilings.h"
#include "launch/snapshot/checkpoint.h"
#include "launch/snapshot/state.h"

/* The caller fills in the first three members, and zeroes the rest. */
struct layer_store {
    const struct checkpoint_owner *owner;
    const struct policy *policy;
    const struct ceilings *ceilings;

    struct layer_stack first; /* that the run started from, while its checkpoints may lie on them */
    struct layer_stack mapped; /* by its monitor */
    struct layer_stack saved;  /* that the monitor's next layer may lie on */
    size_t pinned;             /* of `first`: those that a checkpoint lies on, which get no file */

    /* Those of the three stacks, and of one that is being loaded. */
    struct held_layer {
        struct layer_name name;
        int fd, claim;
    } held[4 * MONITOR_LAYERS_MAX];
    size_t held_count;
};

/* With a KEY, the name is always the same. */
struct layer_name layers_name(const char *key);

/* Takes over the memory file *FD as the layer NAME: seals it, and has the node admit it. */
MUST_USE bool layers_hold(struct layer_store *store, struct layer_name name, int *fd,
                          struct error *err);
bool layers_is_held(const struct layer_store *store, struct layer_name name);

/* Brings all of STACK into memory. The files last until layers_prune(). */
MUST_USE bool layers_load(struct layer_store *store, const struct layer_stack *stack,
                          struct state_files *files_out, struct error *err);

/* Frees the memory files that none of the stacks needs; or all of them. */
void layers_prune(struct layer_store *store);
void layers_close(struct layer_store *store);

/* Saves the paused guest into memory, as a layer if its monitor can. `saved` then has all of it. */
MUST_USE bool layers_save_in_memory(struct layer_store *store, struct monitor *monitor,
                                    const struct machine *machine, struct error *err);

/*
 * The same into a file, and fills FOLDER, which is new, with all that a checkpoint needs. *SIZE_OUT
 * is what was written, after a failure too, and may be ROOM at most.
 */
MUST_USE bool layers_save_in_folder(struct layer_store *store, struct monitor *monitor,
                                    const struct machine *machine, const char *folder,
                                    uint64_t room, uint64_t *size_out, struct error *err);
