/* A checkpoint's note: what it was made of, and so which runs can take it up. */
#pragma once

#include "base/digest.h"
#include "launch/worker/protocol.h"
#include "monitor/protocol.h"

#define CHECKPOINT_NOTE_FORMAT 2

struct noted_grant {
    const char *name;
    const char *kind;  /* "input" */
    const char *state; /* "active", "waiting" or "dropped" */
    const char *value; /* NULL for a secret, and if it has none */
    uint64_t size;     /* of a volume; 0 in version 1 */
};

/* The layers that make up a saved machine, by their random names, from the lowest on. */
struct layer_stack {
    struct layer_name {
        char s[17];
    } names[MONITOR_LAYERS_MAX];
    size_t count;
};

struct checkpoint_note {
    struct digest image, shape, monitor;
    const char *monitor_name;
    const char *image_path; /* may be NULL */
    const char *run;        /* its id; NULL in version 1 */
    const char *band;       /* may be NULL */
    bool has_terminal;
    struct limits limits;
    struct LIST_OF(struct noted_grant) grants; /* in the plan's order */
    uint64_t first_disk_bytes;
    struct strings cpu_features; /* the guest's, if the checkpoint is kept; none in version 1 */
    struct layer_stack layers;   /* none if it holds the machine itself, as a kept one does */

    struct guest_state guest;
    bool ended_its_run; /* so no application has read the stdin that the guest holds */
};

void checkpoint_note_write(const struct checkpoint_note *note, struct buffer *out);
MUST_USE bool checkpoint_note_parse(struct arena *arena, struct bytes text,
                                    struct checkpoint_note *note_out, struct error *err);

bool noted_grant_is(const struct noted_grant *grant, const char *state);

/* An input, a variable, a volume or a workspace: the guest has it from its start, or never. */
bool noted_grant_is_fixed(const struct noted_grant *grant);

/* Pure. NOW describes the run, and IS_ITS_ORIGIN says that the run was resumed from THEN. */
MUST_USE bool checkpoint_note_fits(const struct checkpoint_note *then,
                                   const struct checkpoint_note *now, bool is_its_origin,
                                   struct error *err);

/* Pure. Refuses a processor that lacks some of the features that the guest may be using. */
MUST_USE bool checkpoint_features_fit(const struct strings *then, const struct strings *now,
                                      struct error *err);
