/* Takes what CALL_PACK sends: one file; or a folder's content, by the rules for
 * outputs. */
#pragma once

#include "launch/worker/frames.h"
#include "launch/worker/outputs.h"

/* For a file, it starts as {.file = FD}. */
struct packed_tree {
    int file;                /* which has the mode that the umask gives a program */
    struct outputs *outputs; /* for a folder, whose grant is the first */
    struct wire pieces;
    bool has_top;
    bool is_folder;     /* where a file was hoped for */
    uint64_t remaining; /* of the one file */
};

/* For a folder. WORDS are whether to overwrite, a tag, its path on the host, and its places. */
void packed_expect_folder(struct packed_tree *tree, struct outputs *outputs, char **words);

/* Takes the stream in pieces of any size. */
MUST_USE bool packed_take(void *tree, struct bytes data, struct error *err);

/* Writes what waits, and fails if anything is lost. */
MUST_USE bool packed_finish(struct packed_tree *tree, struct error *err);
