/*
 * One run, from its flags to its result:
 *
 *     run_prepare()    verifies, narrows, admits, records, and starts the jailed monitor
 *     run_serve()      passes bytes and signals until the run has an ending
 *     run_conclude()   measures, closes the record, and writes the result
 */
#pragma once

#include "launch/audit/audit.h"
#include "launch/data/data.h"
#include "launch/monitor/monitor.h"
#include "launch/network/network.h"
#include "launch/run/stdio.h"

/* The statuses that are not the application's own. */
enum {
    RUN_STATUS_TIME = 124,
    RUN_STATUS_FAILED = 125,
    RUN_STATUS_NOT_RUNNING = 126,
    RUN_STATUS_NOT_FOUND = 127,
    RUN_STATUS_SIGNAL = 128, /* plus its number */
};

struct run_request {
    const char *image;
    const char *digest, *name, *result, *from; /* each may be NULL */
    struct strings notes;                      /* for the record */
    struct wishes wishes;
    bool wants_terminal, overwrite, is_cold;
};

enum ending_kind {
    ENDING_NONE,
    ENDING_EXIT, /* these three rest on the guest's word */
    ENDING_SIGNAL,
    ENDING_NOT_RUN,
    ENDING_LIMIT,
    ENDING_STOPPED,       /* by `hutch stop`, or by a signal when there was no application for it */
    ENDING_STDOUT_CLOSED, /* and the application went on all the same */
    ENDING_REFUSED,       /* before the guest started */
    ENDING_OUTPUT_REFUSED,
    ENDING_GUEST_FAILURE,
    ENDING_HOST_FAILURE,
};

struct ending {
    enum ending_kind kind;
    int status;
    const char *limit;  /* for ENDING_LIMIT */
    struct error error; /* its message is empty if there is nothing to say */
};

/* The moments between the parts of a run, which the result reports. */
enum mark { MARK_BEGUN, MARK_VERIFIED, MARK_LAUNCHED, MARK_READY, MARK_ENDED, MARK_COUNT };

struct run {
    struct arena *arena;
    const struct run_request *request;
    uint64_t marks[MARK_COUNT]; /* clock_microseconds(), or 0 if the run never got there */

    struct run_folder folder;
    struct audit audit;
    struct draft result;
    struct policy policy;
    struct verified_image verified;
    struct permit permit; /* its plan is NULL until the run was narrowed */
    struct host host;
    struct ceilings ceilings;
    struct network network;
    struct data data;
    struct jail_plan jail;
    struct monitor_plan monitor_plan;
    struct monitor monitor;
    bool is_warm;           /* it began from the snapshot of a booted guest */
    const char *checkpoint; /* the id of the one in hand */
    int state_fd;           /* a snapshot's state, between its loading and its restoring */
    struct digest secret;   /* part of the key of the checkpoints that end with the run */

    struct wire setup; /* the frames that describe the run, held until the guest is ready */
    struct session session;
    struct stdio stdio;
    int control_fd, signal_fd;

    struct ending ending;
    struct usage usage;
};

/* Does all of it, and returns the status to exit with. */
int run_image(struct arena *arena, const struct run_request *request);

MUST_USE bool run_prepare(struct run *run, struct error *err);
void run_serve(struct run *run);
void run_conclude(struct run *run);

/* Starts a monitor, in place of any earlier one, and restores the state that was loaded, if any. */
MUST_USE bool run_launch(struct run *run, enum machine_start start, struct error *err);

/* The members that describe a binding in the record and to a snapshot's chore. */
void run_put_binding(struct json_writer *json, const struct binding *binding);

/* Has CHORE save the guest, which then goes on. */
MUST_USE bool snapshot_save(struct run *run, const char *chore, struct error *err);

/* These check all of a snapshot, and keep its state. A warm one also gives the low memory. */
MUST_USE bool snapshot_load(struct run *run, const char *chore, struct error *err);
MUST_USE bool snapshot_load_warm(struct run *run, struct error *err);

/* Gives that state to a monitor that waits for it. Returns once the guest runs. */
MUST_USE bool snapshot_restore(struct run *run, struct error *err);

/* Finds out before the run whether its result can be written. */
MUST_USE bool result_open(struct run *run, struct error *err);
MUST_USE bool result_write(struct run *run, struct error *err);

/* The members that the result shares with the record's last event. */
void result_put_ending(struct json_writer *json, const struct run *run);

/* The ceilings that the host saw reached. */
struct strings result_ceilings_reached(const struct run *run);

/* Writes the object KEY, with each limit under its name in JSON. */
void result_put_limits(struct json_writer *json, const char *key, const struct limits *limits);

/* The guest's word, from its console, that its kernel killed something for lack of memory. */
bool result_guest_lacked_memory(const struct run *run);
bool result_guest_filled_scratch(const struct run *run);
