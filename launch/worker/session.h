/*
 * The conversation with a guest: which frames it may send and when, and the account of each stream.
 * Every byte that a guest sends on the wire is judged here.
 */
#pragma once

#include "launch/worker/changes.h"
#include "launch/worker/frames.h"
#include "launch/worker/missing.h"
#include "launch/worker/outputs.h"

enum phase {
    PHASE_BOOTING,
    PHASE_READY, /* the guest holds nothing of this run, and waits for session_start() */
    PHASE_RUNNING,
    PHASE_OVER,      /* the application has ended, and the rest of its streams comes */
    PHASE_RETURNING, /* its outputs come */
    PHASE_ENDED,
};

struct session_stream {
    uint64_t total;    /* bytes so far */
    uint64_t credited; /* of those, how many the receiver has made room for again */
    uint64_t dropped;  /* of those, how many came past the output limit */
    uint64_t total_at_freeze;
    struct buffer waiting; /* from the guest, and not yet passed on */
    struct last_words last_words;
    bool has_ended;
    bool has_no_reader, was_told_of_close;
};

/* The caller fills in the first five members and zeroes the rest. */
struct session {
    struct wire wire;
    struct outputs *outputs;
    uint64_t output_limit;
    _Atomic uint64_t *shared_room; /* for output, which the workers of forks take from too */
    struct change_writer changes;

    enum phase phase;
    struct guest_state guest;
    struct session_stream streams[WIRE_STREAMS];

    bool reads_input; /* the application has shown that it does */
    bool has_passed_output_limit;
    bool is_held;         /* the guest is sent nothing now */
    unsigned freezes;     /* how many WIRE_FREEZE it has not answered yet */
    struct wire deferred; /* frames that session_settle() sends once the guest can take them */

    enum worker_limit exceeded; /* after a failure: the ceiling that caused it, if one did */
    struct wire_exit exit;      /* in PHASE_ENDED: the guest's word */
    char reason[512];
};

/* Acts on each whole frame that was received. Failure means that the guest must be ended. */
MUST_USE bool session_advance(struct session *session, struct error *err);

/* In PHASE_READY: queues FRAMES, and then WIRE_START or WIRE_PRELOAD with fresh entropy and time.
 */
void session_start(struct session *session, enum wire_type type, struct bytes frames,
                   struct wire_start start, const char *workdir);

/* Queues what a running guest is owed: credit, word of a reader that has gone, and signals. */
void session_settle(struct session *session);

/* Asks for the workspace's changes so far. Their records go to FD, which is closed in the end. */
void session_ask_for_changes(struct session *session, int fd);

/* Once `freezes` is 0 again, the wire is empty both ways until session_reset(). */
void session_freeze(struct session *session);

/* Of a frozen guest: what its checkpoint must note, and whether a write was likely under way. */
struct guest_state session_guest_state(const struct session *session);
bool session_output_was_backed_up(const struct session *session);

/* Lets a frozen guest go on. One that was restored takes up the streams where they are now. */
void session_reset(struct session *session, enum wire_reset_kind kind);

/* Lets an init of version 1 get past output that nobody takes, by giving up what it still holds. */
void session_hurry(struct session *session);

/* How much of stdin the guest may be sent now. */
size_t session_input_room(const struct session *session);

/* Sends that much at most. Nothing means the end of stdin. */
void session_send_input(struct session *session, struct bytes data);

void session_free(struct session *session);
