/*
 * What the supervisor and hutch-worker say to each other: fixed structures, on a packet socket. The
 * worker reads a guest's bytes, so the supervisor trusts its messages no more than those.
 */
#pragma once

#include <stdbool.h>

#include "guest/executor/calls.h"
#include "verify/plan.h"

#define WORKER_PROTOCOL 1

/* Beside the run's stdin, stdout and stderr. The last two are of use only with a workspace. */
enum {
    WORKER_FD_SUPERVISOR = 3,
    WORKER_FD_SETUP,
    WORKER_FD_ROOM,    /* a uint64_t: the bytes that the run and its forks may still print */
    WORKER_FD_INPUTS,  /* the input disk, for reading */
    WORKER_FD_CHANGES, /* an empty file, for the records of the last report */
    WORKER_FD_COUNT
};

/* In the worker's root, the folder of the plan's grant number N is "/N". */
#define WORKER_OUTPUT_FOLDER "/%zu"

/*
 * The setup is this, the frames that describe the run to its guest, the places, and the working
 * folder. The places are texts that each end with a NUL byte: for each bound output its path on the
 * host, the reserved paths in it with their kind before them, and an empty one.
 */
struct worker_setup {
    uint32_t protocol;
    bool wants_terminal, overwrite, has_executor;
    bool is_roots; /* it writes outputs wherever root may */
    uint64_t output_limit, scratch;
    uint64_t frames_size, places_size;
    char run_id[32];
    uint32_t wire_features;  /* that the guest must have */
    uint32_t workspace;      /* its grant's number */
    uint64_t workspace_room; /* bytes of content in a report; 0 if there is no workspace */
    struct worker_output {
        bool is_in_guest; /* the guest may send entries for it */
        bool is_bound;
        uint64_t size, files;
    } outputs[PLAN_GRANTS_MAX];
};

enum worker_place_kind {
    WORKER_PLACE_OWN = 'o',
    WORKER_PLACE_REPOSITORY = 'r',
    WORKER_PLACE_STEP = 's', /* on the way to one of those */
};

/* What the host must know of a guest to take it up again from a snapshot. */
struct guest_state {
    uint32_t wire_version, wire_features;
    uint32_t uncredited_input; /* bytes of stdin that it holds */
};

enum worker_verb {
    /* These three come with the wire and the console of a new monitor. */
    WORKER_AWAIT_BOOT,
    WORKER_TAKE_READY,  /* `guest` was restored as it had booted */
    WORKER_TAKE_FROZEN, /* `guest` was restored from a checkpoint, and awaits WORKER_RESET */

    WORKER_START,   /* with `terminal`; the first `number` bytes of its frames were preloaded */
    WORKER_FREEZE,  /* the guest; answered with WORKER_HELD */
    WORKER_RESET,   /* lets a frozen guest go on; `number` is an enum wire_reset_kind */
    WORKER_HOLD,    /* stop reading the wire and stdin; answered with WORKER_HELD */
    WORKER_RELEASE, /* go on reading them */
    WORKER_SIGNAL,  /* `number`, and `is_for_group` */
    WORKER_KILL,    /* the application, whose guest is then to finish whatever its readers do */
    WORKER_RESIZE,  /* `terminal` */
    WORKER_PERMIT,  /* `number` has a bit for each grant that is in force */
    WORKER_CALL,    /* comes with the connection of a call that is on record */
    WORKER_CUT,     /* ends every call; `number` is an enum worker_cut */
    WORKER_DRAIN,   /* the guest is gone: pass on its output, and then send the summary */
    WORKER_FINISH,  /* the same without waiting for any reader */
    WORKER_REPORT,  /* with an empty file, for the changes so far; answered with WORKER_REPORTED */
    WORKER_PRELOAD, /* with the first `number` bytes of its frames; answered with WORKER_READY */
    WORKER_RESET_FORK, /* in place of WORKER_RESET, for a guest that is a new fork */
};

enum worker_cut {
    WORKER_CUT_NONE,
    WORKER_CUT_TIME,
    WORKER_CUT_OUTPUT,
    WORKER_CUT_STOPPED,
    WORKER_CUT_ENDED,
    WORKER_CUT_ROLLED_BACK,
};

/* What a client is told of each. */
extern const struct worker_cut_reason {
    enum call_cut kind;
    const char *why;
} worker_cuts[];

struct worker_instruction {
    enum worker_verb verb;
    bool is_for_group;
    uint64_t number;
    struct guest_state guest;
    struct wire_terminal terminal;
};

enum worker_event {
    WORKER_CONFINED, /* first */
    WORKER_READY,    /* with `guest` */
    WORKER_HELD,     /* with `guest` and `losses` */
    WORKER_STDOUT_CLOSED,
    WORKER_PASSED_OUTPUT_LIMIT,
    WORKER_APPLICATION_IS_OVER,
    WORKER_FAILED, /* for the reason in `text`, which is none of the guest's doing */

    /* The guest's ends. */
    WORKER_EXITED,   /* with `exit`, and the guest's reason in `text` */
    WORKER_EXCEEDED, /* `limit`; for an output, of `grant` */
    WORKER_BROKEN,   /* it broke the rule in `text`, or stopped without a word */

    WORKER_SUMMARY,  /* last; it is a struct worker_summary */
    WORKER_OUTPUT,   /* at any time before that; it is a struct output_notice */
    WORKER_REPORTED, /* the same; it is a struct change_notice */
};

enum worker_limit {
    WORKER_LIMIT_NONE,
    WORKER_LIMIT_OUTPUT_SIZE,
    WORKER_LIMIT_OUTPUT_COUNT,
};

/* What a guest with version 1 of the wire may lose to a checkpoint. */
enum { WORKER_MAY_LOSE_OUTPUT = 1, WORKER_MAY_LOSE_INPUT = 2 };

struct worker_notice {
    uint32_t event;
    uint32_t limit, grant, losses;
    struct guest_state guest;
    struct wire_exit exit;
    char text[1024];
};

/* What became of an entry that is not on the host as it was in the guest. */
enum output_fate {
    OUTPUT_LOST,      /* for the reason in the note */
    OUTPUT_RENAMED,   /* to the path in the note */
    OUTPUT_SPECIAL,   /* a pipe or a socket, which holds nothing */
    OUTPUT_UNGRANTED, /* its grant was not in force */
    OUTPUT_FATES,
};

/* How many entries of each grant and fate get a notice. The rest are only counted. */
#define OUTPUT_NAMED_MAX 100

struct output_notice {
    uint32_t event, grant, fate;
    char path[WIRE_PATH_MAX + 4];
    char note[2 * WIRE_PATH_MAX];
};

/* The end of a workspace's report. */
struct change_notice {
    uint32_t event;
    uint32_t is_last;  /* it came after the application, and was not asked for */
    uint32_t is_whole; /* the guest finished it, and all of it was written */
    uint32_t cause;    /* errno, if a record could not be written */
    uint64_t size;     /* of the whole records; 0 if none of them is a change */
    uint64_t files;    /* how many files and links were added, changed or deleted */
    uint64_t lost;     /* how many paths the guest could not send */
    uint64_t ignored;  /* how many new paths it named as ignored */
    uint64_t stranded; /* how many as moved or unmerged */
};

struct output_totals {
    uint64_t announced_entries, written_entries, written_bytes;
    uint64_t fates[PLAN_GRANTS_MAX][OUTPUT_FATES];
    uint32_t limit;       /* the enum worker_limit that cost an entry, if one did */
    uint32_t blames_init; /* today's might have lost less */
};

struct worker_summary {
    uint32_t event;
    uint32_t lacked_memory; /* the guest's kernel killed something for that */
    uint64_t stream_bytes[WIRE_STREAMS];
    uint64_t undelivered_bytes; /* of stdout and stderr */
    struct output_totals outputs;
    char console[8192 + 1]; /* its last lines */
    char hints[4096];       /* what the application missed in its kernel or root */
};
