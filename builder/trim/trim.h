/* `hutch trim`: what a spec could do without, judging by one sample run. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "spec/spec.h"

struct trim_options {
    struct strings run_arguments; /* for `hutch run`, after the image */
    struct strings keep;          /* patterns of paths that stay, used or not */
    struct strings variables;     /* see struct store */
    uint64_t smallest;            /* a removal that saves fewer bytes is not worth its line */
};

struct trim_removal {
    const char *pattern; /* for the spec's `remove`, or an entry's `exclude` */
    uint64_t size;
};

struct removals LIST_OF(struct trim_removal);

struct proposal {
    struct removals removals; /* in the order of their paths */

    /* For the `exclude` of each of the spec's `files`: `remove` would leave those in the source. */
    struct LIST_OF(struct removals) exclusions;

    uint64_t root_size, removed_size; /* of the files' content */

    bool is_minimal;             /* whether to move from the standard profile to the minimal one */
    struct strings new_features; /* what that takes beside the spec's own features */
};

/*
 * Builds SPEC with an observer around its command, and runs that once on hutch's stdin. What the
 * program prints goes to stderr. A run that fails proves too little, and is an error.
 */
MUST_USE bool trim_propose(struct arena *arena, const struct spec *spec,
                           const struct trim_options *options, struct proposal *proposal_out,
                           struct error *err);

/* Writes the proposal into the spec's file, whose comments and layout stay. */
MUST_USE bool trim_apply(struct arena *arena, const struct spec *spec,
                         const struct proposal *proposal, struct error *err);
