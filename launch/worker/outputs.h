/* Files that a guest hands back: plain files and folders, only ever beneath the bound folder. */
#pragma once

#include "base/file.h"
#include "launch/worker/protocol.h"

/* With the bound folder before it, such a path still suits any program. */
#define OUTPUT_PATH_MAX 1024

/* Each file of a batch takes two descriptors. */
#define OUTPUT_BATCH_MAX 2048

struct output {
    struct worker_output granted;
    int folder;              /* if it is bound */
    uint64_t entries, bytes; /* as announced, whether they were written or not */
};

/* A file that has no name yet. */
struct output_file {
    size_t grant;
    const char *path;
    uint64_t size;
    int parent;
    struct draft draft; /* unopened if the content is to be dropped */
};

/* The caller fills in the first four members and zeroes the rest. */
struct outputs {
    struct output grants[PLAN_GRANTS_MAX];
    uint64_t active; /* a bit for each grant that is in force */
    bool overwrite;
    size_t batch_max;

    /* An entry that can't be written costs the others nothing. */
    struct output_totals totals;
    enum worker_limit exceeded; /* after a failure: the ceiling that caused it, if one did */

    struct output_file current;
    uint64_t remaining; /* bytes of it that are still to come */

    /* Whole files wait here, so that many can share a sync. */
    struct arena arena;
    struct LIST_OF(struct output_file) batch;
};

/* These take a guest's unchecked words, and fail only if it broke a ceiling or the wire's rules. */
MUST_USE bool outputs_begin(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                            struct bytes path, struct error *err);
MUST_USE bool outputs_continue(struct outputs *outputs, struct bytes content, struct error *err);

/* Syncs and names every whole file. One that is not whole yet vanishes. */
void outputs_finish(struct outputs *outputs);
