/*
 * What a run gives `hutch fork`, on its control socket: an answer, and then one message for each
 * file. Any number of forks can start from it.
 */
#pragma once

#include "launch/run/control.h"
#include "launch/run/family.h"
#include "launch/snapshot/note.h"
#include "launch/snapshot/state.h"

/* In the parent's folder: its image, whatever has become of the folder that it was given. */
#define HANDOVER_IMAGE "image"

/* Starts as HANDOVER_INIT. */
struct fork_handover {
    int secrets, family_files[FAMILY_FILES];
    struct state_files layers;
    struct disks disks; /* the writable ones are copies, which nobody writes to */

    struct checkpoint_note note;
    const char *lineage;
    uint64_t time, end; /* the family's deadlines */
    uint64_t grace_ms, forks;
    bool emulate;

    /* These two are the receiver's own. */
    const char *parent_folder;
    bool is_for_one; /* which may therefore write to those copies */
};

#define HANDOVER_INIT {-1, {-1, -1}, .layers.count = 0}

/* Answers CALL. The files stay the sender's. */
MUST_USE bool handover_send(const struct fork_handover *handover, struct control_call *call,
                            struct error *err);

/* Asks the run in FOLDER to prepare for COUNT forks. */
MUST_USE bool handover_fetch(struct arena *arena, const char *folder, uint64_t count,
                             struct fork_handover *handover, struct error *err);

/* Closes the files that nobody has taken. */
void handover_close(struct fork_handover *handover);
