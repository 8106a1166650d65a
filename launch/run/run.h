/*
 * The supervisor of one run, from its flags to its result:
 *
 *     run_prepare()    verifies, narrows, admits, records, and starts the gate, worker and monitor
 *     run_serve()      starts the application, and makes checkpoints, until the run has an ending
 *     run_conclude()   ends those processes, closes the record, and writes the result
 *
 * That is straight-line code, which never waits by itself. It gives slow work to a thread with
 * run_await(), and waits for other processes with run_wait_for(). Both take turns of the one loop
 * meanwhile, which keeps the deadlines and serves signals, `stop`, `revoke`, the worker and the
 * gate.
 */
#pragma once

#include <time.h>

#include "launch/audit/audit.h"
#include "launch/confine/ceilings.h"
#include "launch/disks/volume_swap.h"
#include "launch/grants/gate_client.h"
#include "launch/grants/gate_secrets.h"
#include "launch/monitor/monitor.h"
#include "launch/run/calls.h"
#include "launch/run/control.h"
#include "launch/run/data.h"
#include "launch/run/detach.h"
#include "launch/run/handover.h"
#include "launch/run/terminal.h"
#include "launch/snapshot/layers.h"
#include "verify/hold.h"

/* The statuses that are not the application's own. */
enum {
    RUN_STATUS_TIME = 124,
    RUN_STATUS_FAILED = 125,
    RUN_STATUS_NOT_RUNNING = 126,
    RUN_STATUS_NOT_FOUND = 127,
    RUN_STATUS_SIGNAL = 128, /* plus its number */
};

/* A boot takes under a second. This leaves room for a sliver of a CPU on a crowded host. */
#define RUN_BOOT_MS 60000

/* Between TERM and KILL, for an application whose driver or whose parent has gone. */
#define RUN_ORPHAN_MS 2000

/* What to do about a fault that lies in an image's own init. */
#define RUN_OLD_INIT_HELP "its init is an old one: run `hutch lock --update`, and build it again"

struct run_request {
    const char *image;
    const char *digest, *name, *result, *from; /* each may be NULL */
    struct fork_handover *fork;                /* its parent's, if it is one */
    const char *origin_monitor; /* the name of the one that saved its guest, or NULL */
    struct strings notes;       /* for the record */
    struct launch_flags flags;
    bool wants_terminal, overwrite, is_cold, detaches, reports_oom;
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

enum run_stage {
    STAGE_VERIFYING,
    STAGE_ADMITTED, /* its grants are on record, and can be revoked */
    STAGE_BOOTING,
    STAGE_READY, /* the guest waits for its application to be started */
    STAGE_RUNNING,
};

/* What the supervisor has heard from the worker. */
struct worker_client {
    struct jailed jailed;
    int fd; /* -1 before its start, and once it has said all */
    bool is_confined, is_held, has_exit, has_summary;
    bool is_over;       /* the application is, by the guest's word */
    bool has_signalled; /* the application, for the user or for a limit */
    struct guest_state guest;
    uint64_t preloaded_size; /* of the frames that go before a preload; 0 without one */
    uint32_t losses;         /* that the last hold may cause */
    struct wire_exit exit;
    struct worker_summary summary;
};

/* Starts as {0}, and stays so in a run without one. */
struct run_workspace {
    const struct binding *binding;
    size_t grant;
    uint64_t room;        /* bytes of content that a report may have */
    const char *survey;   /* JSON from hutch-workspace: the checkouts in it, and their hooks */
    struct draft records; /* of the last report */
    struct change_notice last, live;
    bool awaits_live; /* the worker owes a WORKER_REPORTED for a WORKER_REPORT */
    bool is_kept;     /* as a change set, whose records have this digest */
    struct digest digest;

    struct interim_report {
        unsigned number;             /* for change_store_locate_interim() */
        struct change_notice notice; /* its size is 0 if there is none */
        struct digest digest;
        uint64_t due; /* by clock_milliseconds(), for the next; 0 until the first is planned */
        uint64_t operations; /* of the guest's disks before it; LIMIT_NONE if that says nothing */
        uint64_t took_ms;    /* the last try */
    } interim;
};

/* LIMIT_NONE for never. */
struct deadlines {
    uint64_t time, stop;   /* by clock_milliseconds(); these two begin the grace */
    uint64_t kill, end;    /* of the application and of the guest, within the grace */
    uint64_t boot, closed; /* by `awake_ms` */
};

/* The time that a guest has to save its work, once a limit or `stop` has ended its run. */
struct grace {
    struct ending cause;  /* its kind is ENDING_NONE until then */
    bool has_interrupted; /* the application, whose own status therefore does not stand */
};

struct run { /* NOLINT(*.Padding): there is one, and its members are grouped for the reader */
    struct arena *arena; /* a task's, while there is one */
    const struct run_request *request;
    enum run_stage stage;
    uint64_t marks[MARK_COUNT]; /* clock_microseconds(), or 0 if the run never got there */

    struct run_folder folder;
    struct audit audit;
    bool has_result; /* to write: through the draft, or else to a stream */
    struct draft result;
    struct policy policy;
    struct verified_image verified;
    struct hold image_blobs; /* for a checkpoint that is kept */
    bool has_digest;
    struct permit permit; /* its plan is NULL until the run was narrowed */
    struct host host;
    struct jail_facts facts;
    bool outlasts_login;
    struct arena cgroup_arena; /* of own_cgroup, which is found beside other work */
    struct cgroup own_cgroup;
    struct ceilings ceilings;
    struct disks disks;
    struct data_report data;
    struct run_workspace workspace;
    struct disk_usage disk_usage;
    struct monitor_plan monitor_plan;
    struct monitor monitor; /* its kind is NULL until one is chosen */
    struct worker_client worker;
    struct gate_client gate;
    struct run_family family;
    struct gate_secrets secrets; /* for its forks */

    bool is_warm;        /* it began from the snapshot of a booted guest */
    const char *lineage; /* the id of the run whose guest booted, whose CA it trusts */
    struct checkpoint_owner checkpoints;
    struct layer_store layers;
    struct arena kept_arena;
    struct strings
        kept; /* the ids of its origin and of the checkpoints that it or its forks keep */
    enum wire_reset_kind first_reset; /* for a guest that is resumed */
    uint32_t losses;                  /* that its checkpoints may have caused */

    /* The loop's. */
    struct control control;
    struct call_intake calls;
    struct detached detached;
    bool has_driver; /* who reads its stdout, and with whom it ends */
    struct deadlines deadlines;
    uint64_t awake_ms;  /* a clock that all but stands while the supervisor is suspended */
    uint64_t turned_at; /* when that was last moved on */
    int signal_fd, suspend_fd, task_fd;
    timer_t alarm;
    struct terminal terminal;
    bool is_suspended, is_rolling_back, awaits_monitors_end;
    bool was_interrupted; /* by Ctrl-C */
    bool has_left_task;   /* which still runs, so what it uses must stay as it is */

    struct grace grace;
    struct ending ending;
    bool is_saved;     /* by the checkpoint that ended it */
    struct ending cut; /* why nothing is waited for any more; its kind is ENDING_NONE until then */
    struct ceilings_usage usage;
};

/* Whether its guest goes on from another run's. */
static inline bool run_is_restored(const struct run *run)
{
    return run->request->from || run->request->fork;
}

/* run.c */

/* Does all of it, and returns the status to exit with. */
int run_image(struct arena *arena, const struct run_request *request);

/* The same in a process that has been DETACHED already, or is not to be. */
int run_supervise(struct arena *arena, const struct run_request *request,
                  const struct detached *detached);

/* For a run that is refused before that: leaves a log and a result. IMAGE may be NULL. */
int run_refuse(struct arena *arena, const struct run_request *request, const struct digest *image,
               const struct error *why);

/* prepare.c, serve.c and conclude.c */

MUST_USE bool run_prepare(struct run *run, struct error *err);
void run_serve(struct run *run);
int run_conclude(struct run *run);

/* loop.c */

MUST_USE bool run_open_loop(struct run *run, struct error *err);

/* Serves whatever has happened, after waiting for that for MILLISECONDS at most, or -1. */
void run_take_turn(struct run *run, int milliseconds);

/* Takes turns until IS_MET, or for that long. Returns whether it is met. */
bool run_wait_for(struct run *run, bool (*is_met)(const struct run *run), uint64_t milliseconds);

/*
 * Does WORK in a thread, and takes turns until it returns. WORK may use the arena, and change
 * nothing that the loop or the conclusion reads. If the run is cut short meanwhile, this concludes
 * it and ends the process: all that a task writes is as safe against that as against a kill.
 */
typedef bool run_task(struct run *run, void *context, struct error *err);
MUST_USE bool run_await(struct run *run, run_task *work, void *context, struct error *err);

/* Ends the guest, whose output may yet be passed on. The first cause stands. */
void run_end(struct run *run, struct ending ending);

/* Ends the run now. */
void run_cut_short(struct run *run, struct ending ending);
void run_fail(struct run *run, const struct error *err);

/* Makes a deadline that was just set hold even if the supervisor is suspended then. */
void run_set_alarm(struct run *run);

/* Lets a suspended run go on. */
void run_wake(struct run *run);

/* grace.c */

/* When the application starts, or starts to preload. */
void grace_set_time_limit(struct run *run);

/* Closes the network, and ends the application. The guest is cut short if it then takes too long.
 */
void grace_begin(struct run *run, struct ending cause);

void grace_keep_deadlines(struct run *run);

/* Says what a guest lost that was ended before its last word; NULL if it had nothing to lose. */
const char *grace_describe_loss(struct arena *arena, const struct run *run);

/* requests.c */

/* Answers all requests but those that need the guest: checkpoints, rollbacks, forks and changes. */
void requests_serve(struct run *run);

bool requests_have_queued(const struct run *run, const char *verb);

/* Takes the oldest of those out of the queue. */
bool requests_take_queued(struct run *run, struct control_call *call_out);

/* Sends TERM, and begins the grace after that long. Failure means only that it is not on record. */
bool requests_stop(struct run *run, uint64_t milliseconds, struct error *err);

/* The grant is gone even if this fails. */
MUST_USE bool requests_revoke(struct run *run, const char *grant, struct error *err);

/* For a fork: GRANTS has a bit for each that its parent does not have in force. */
MUST_USE bool requests_withhold(struct run *run, uint64_t grants, struct error *err);

/* Whether the gate and all forks keep to the permit as it is now. */
bool requests_are_in_force(const struct run *run);

/* family.c */

/* Makes the budgets of a run that is no fork. */
MUST_USE bool family_found(struct run *run, struct error *err);

/* The first only looks. The second takes one for this fork, unless the family would pass MOST. */
MUST_USE bool family_has_places(const struct run *run, uint64_t wanted, struct error *err);
MUST_USE bool family_take_place(struct run *run, uint64_t most, struct error *err);

/* All but the tie to its parent. */
void family_close(struct run_family *family);

/* ties.c */

/* Makes CALL, which a new fork has made, its tie. */
MUST_USE bool ties_adopt(struct run *run, struct control_call *call, struct error *err);

/* Tells the forks the permit as it is now; and to stop, unless STOP_MS is LIMIT_NONE. */
void ties_order(struct run *run, uint64_t stop_ms);

/* Stops them, unless they have been told to. */
void ties_end_forks(struct run *run);

void ties_serve(struct run *run, bool is_readable);

/* Whether each keeps to the last order; and whether nothing at all is awaited of them. */
bool ties_have_order(const struct run_family *family);
bool ties_are_settled(const struct run_family *family);

/* parent.c */

/* Takes a place in the family, and narrows the permit to what the parent has now. The grants must
 * be on record before the next turn. */
MUST_USE bool parent_join(struct run *run, struct error *err);
void parent_serve(struct run *run, bool is_readable);
bool parent_is_waiting(const struct run_family *family);
void parent_tell_of_end(struct run *run);

/* From now on, a revocation in this run or above it also holds for the kept checkpoint ID. */
MUST_USE bool parent_add_kept(struct run *run, const char *id, struct error *err);

/*
 * The same for one that a fork has kept already. If the parent can't be told, its revocations would
 * miss the checkpoint, which therefore loses every grant that could be revoked.
 */
MUST_USE bool parent_pass_on_kept(struct run *run, const char *id, struct error *err);

/* calls.c */

/* Fills in CALLS_WATCHES watches, and then serves those. */
void calls_watch(const struct run *run, struct pollfd *watches);
void calls_serve(struct run *run, const struct pollfd *watches);

/* Ends those that go on, and refuses any more, with the first ENDING that it is given as the cause.
 */
void calls_cut(struct run *run, const struct ending *ending);
void calls_close(struct call_intake *intake);

/* worker_client.c */

/* FRAMES describe the run to its guest. */
MUST_USE bool worker_start(struct run *run, struct bytes frames,
                           const struct output_folders *folders, struct error *err);
void worker_instruct(struct run *run, struct worker_instruction instruction);

/* Has it write the workspace's changes so far to FD. */
void worker_ask_for_changes(struct run *run, int fd);

/* Gives it the connection of a call that is on record. */
void worker_give_call(struct run *run, int fd);

/* Gives it the wire and the console of the monitor. */
void worker_attach(struct run *run, enum worker_verb verb, const struct guest_state *guest);

/* Takes one message. */
void worker_hear(struct run *run);

/* data.c */

/* Copies the inputs and takes the volumes unless the run is resumed, and tells what was withheld or
 * made. */
MUST_USE bool data_open_disks(struct run *run, struct error *err);

/* Makes the outputs' folders, describes the run to its guest, and starts the worker with both. */
MUST_USE bool data_start_worker(struct run *run, struct error *err);

/* workspace.c */

/* Finds the workspace, if one is given, and makes its binding name its folder from anywhere. */
MUST_USE bool workspace_bind(struct run *run, struct error *err);

/* For a task. What hutch-workspace chooses lives in ARENA, and what it makes in the run's folder.
 */
MUST_USE bool workspace_choose(struct run *run, struct arena *arena, struct input *input,
                               struct error *err);

/* For a task, once the input disk is written. Makes FD the workspace's disk. */
MUST_USE bool workspace_open(struct run *run, int inputs, int fd, uint64_t *size_out,
                             struct error *err);
MUST_USE bool workspace_record(struct run *run, struct error *err);

/* change_report.c */

/* A report on its way to FOLDER, under LABEL. */
struct change_keeping {
    struct change_notice notice;
    struct draft *records;
    const char *folder, *label;
    enum draft_rule rule;
    struct digest digest;
};

/* False if no honest worker says that. */
bool change_report_take(struct run *run, const struct change_notice *notice);

/* Whether the guest has answered, or the run is ending. */
bool change_report_is_over(const struct run *run);

/* Asks the guest for its changes so far, and waits until IS_OVER. */
MUST_USE bool change_report_fetch(struct run *run, bool (*is_over)(const struct run *run),
                                  struct change_keeping *keeping, struct error *err);

/* CONTEXT is a struct change_keeping, whose digest it sets. It may be a task. */
MUST_USE bool change_report_store(struct run *run, void *context, struct error *err);

/* Puts the changes so far in the run's folder, and answers CALL with their label. */
void change_report_serve(struct run *run, struct control_call *call);

/* Once the worker has gone: keeps and records the change set. A loss becomes the run's ending. */
void change_report_keep(struct run *run);
void change_report_print(const struct run *run);
void change_report_put(struct json_writer *json, const struct run *run);

/* interim_report.c */

/* Replaces the interim change set, if that is due. A failure leaves the one that there is. */
void interim_report_refresh(struct run *run);

/* Removes it, since it holds work that a rollback has undone. */
void interim_report_roll_back(struct run *run);

/* Removes it, since a kept checkpoint has the changes. */
void interim_report_remove(struct run *run);

/* Makes it the run's change set. */
MUST_USE bool interim_report_adopt(struct run *run, struct error *err);

/* input_report.c */

/* Records and names what was withheld. A private key refuses the run. */
MUST_USE bool input_report_give(struct run *run, struct error *err);
void input_report_put(struct json_writer *json, const struct run *run);

/* output_folders.c */

/* Each bound output is mounted, and handed back only if its grant holds at the end. */
MUST_USE bool output_folders_open(struct run *run, struct output_folders *folders,
                                  struct error *err);
struct output_folders output_folders_none(void);
void output_folders_close(struct output_folders *folders);

/* The same for one folder, GIVEN; and the check that it makes, for a file. */
MUST_USE bool output_folder_open(struct arena *arena, const struct reserved_places *own,
                                 const char *given, struct bound_folder *folder, struct error *err);
MUST_USE bool output_file_check(struct arena *arena, const struct reserved_places *own,
                                const char *given, struct error *err);

/* For the worker: the places in its setup, and the mounts of its jail. */
void output_folders_describe(const struct output_folders *folders, struct buffer *out);
void output_folders_mount(struct arena *arena, const struct output_folders *folders,
                          struct jail_plan *plan);

/* output_report.c */

/* Both are false if no honest worker says that. */
bool output_report_take(struct run *run, const struct output_notice *notice);
bool output_report_is_possible(const struct output_totals *totals);

/* What was not granted counts as lost; or as OUTPUT_SPECIAL does, if the operator dropped it. */
uint64_t output_report_count(const struct run *run, enum output_fate wanted);

/* Gives a run that lost outputs the ending for that. */
void output_report_settle(struct run *run);
void output_report_print(const struct run *run);
void output_report_put(struct json_writer *json, const struct run *run);

/* guest.c */

/* A checkpoint or a parent's guest, between its reading and its restoring. */
struct loaded_guest {
    int state; /* still packed, if the monitor does not map it */
    struct layer_stack layers;
    struct state_files files; /* that one, or those */
    struct guest_state guest;
    struct arena arena;
    struct strings cpu_features; /* that a resumed guest needs */
    bool keeps_input, is_of_other_monitor;
    bool fills_copies;       /* some of a resumed run's volumes are new, and still empty */
    struct volume_swap swap; /* for that, and for a rollback */
};

#define LOADED_GUEST_INIT {.state = -1}

void loaded_guest_close(struct loaded_guest *loaded);
#define AUTO_LOADED_GUEST CLEANUP(loaded_guest_close)

/* The run as its next checkpoint's note would have it. */
struct checkpoint_note guest_describe(struct arena *arena, const struct run *run);

/* Reads all of the checkpoint ID, if it fits the run. */
MUST_USE bool guest_load(struct run *run, const char *id, struct loaded_guest *loaded,
                         struct error *err);

/* Starts a monitor for it, in place of any earlier one. The guest then awaits WORKER_RESET. */
MUST_USE bool guest_restore(struct run *run, struct loaded_guest *loaded, struct error *err);

/* Starts a guest from its warm snapshot, or else boots one. */
MUST_USE bool guest_start(struct run *run, struct error *err);

/* Kills the monitor, and waits until its memory has been freed. */
void guest_end(struct run *run);

/* origin.c */

/* A task, for a run that is resumed. COPIES gets a bit for each grant that has a new volume. */
MUST_USE bool origin_open_volumes(struct run *run, void *copies, struct error *err);

/* Reads the checkpoint that the run is resumed from. A failure leaves none of the new volumes. */
MUST_USE bool origin_load(struct run *run, uint64_t copies, struct loaded_guest *loaded,
                          struct error *err);

/* snapshots.c */

void snapshots_save_warm(struct run *run);

/* Has the guest's processes stand still. The second follows in any case, and also ends a pause. */
MUST_USE bool snapshots_freeze(struct run *run, struct error *err);
void snapshots_thaw(struct run *run, bool is_frozen);

/* For a task, before it saves a frozen guest. It refuses one that has lost a write to a disk. */
MUST_USE bool snapshots_pause(struct run *run, struct error *err);

/* Records that what CALL asked for was not done, and tells the caller. */
void snapshots_refuse(struct run *run, struct control_call *call, const struct error *why);

/* Makes the checkpoint or the rollback that CALL asks for, and answers it. */
void snapshots_serve(struct run *run, struct control_call *call);

/* What WORKER_MAY_LOSE_OUTPUT and the like mean to the user; NULL for none. */
const char *snapshots_explain_losses(uint32_t losses);

/* forking.c */

/* Saves the guest, and answers CALL with a handover. */
void forking_serve(struct run *run, struct control_call *call);

/* In a fork. The first is a task, and the second closes the handover. */
MUST_USE bool forking_open_disks(struct run *run, void *unused, struct error *err);
MUST_USE bool forking_load(struct run *run, struct loaded_guest *loaded, struct error *err);

/* result.c */

/* Finds out before the run whether its result can be written. */
MUST_USE bool result_open(struct run *run, struct error *err);

/* A result for a pipe or the like is left in UNSENT, to be sent once the run holds nothing. */
MUST_USE bool result_write(struct run *run, struct buffer *unsent, struct error *err);
MUST_USE bool result_send(const struct run *run, const struct buffer *unsent, struct error *err);

/* The members that the result shares with the record's last event. */
void result_put_ending(struct json_writer *json, const struct run *run);

/* The ceilings that the host saw reached. */
struct strings result_ceilings_reached(struct arena *arena, const struct run *run);

/* Writes the object KEY, with each limit under its name in JSON. */
void result_put_limits(struct json_writer *json, const char *key, const struct limits *limits);

bool result_guest_filled_scratch(const struct run *run);
