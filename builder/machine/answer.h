/* Reading what the stepper answers. The step may own its guest, so every byte is hostile. */
#pragma once

#include "builder/hermetic/log.h"
#include "builder/tree/content.h"
#include "guest/stepper/records.h"

/* Starts with its first four members. */
struct machine_answer {
    struct step_log *log;
    struct tree *out;    /* an empty tree, for the files of /out */
    struct spool *spool; /* for their content */
    uint64_t room;       /* for all of them, in bytes; each takes ANSWER_ENTRY_SIZE and its name */

    /* RECORD_ENDED or RECORD_STOPPED, once it has come. */
    bool has_ended;
    struct step_record last;

    /* The record that is being read: its head, its name and a link's target. */
    struct buffer gathered;
    uint64_t content_left;
};

/* About what an entry costs the host in memory. */
#define ANSWER_ENTRY_SIZE 512

void machine_answer_free(struct machine_answer *answer);

/* A content_sink, whose context is the answer. It takes the stream in pieces of any size. */
MUST_USE bool machine_answer_add(void *context, const void *data, size_t size, struct error *err);
