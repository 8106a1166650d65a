/*
 * A live run's name and folder, in $XDG_STATE_HOME/hutch/runs. The launcher holds a lock on the
 * folder, so one without a lock is left from a crash. Its files end with the run, but for an
 * interim change set. No lock here is ever waited for, since its holder may be suspended.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

#define RUN_FOLDERS "runs" /* in the state folder */

/* Making or finding a run sweeps only so many others, so that it costs no more among thousands. */
#define RUN_FOLDER_SAMPLE 32

/* Starts as {0}. */
struct run_folder {
    const char *id;    /* unique, and sorts by time: "20260102-150405-9f86d081" */
    const char *name;  /* from --name, else the id */
    const char *label; /* the id, then "." and any --name: names the folder and the log */
    const char *path;
    int fd, name_lock;
    uint64_t started;   /* clock_milliseconds() */
    bool awaits_record; /* its log has no ending, so the folder stays, empty, for a sweep */
};

/* Sweeps some first. NAME may be NULL; one that a live run has is refused. */
MUST_USE bool run_folder_create(struct arena *arena, const char *name, struct run_folder *run,
                                struct error *err);

/* Removes the folder and the run's cgroups. Its jails must have been ended. */
void run_folder_remove(struct run_folder *run);
#define AUTO_RUN_FOLDER CLEANUP(run_folder_remove)

/*
 * Clears up after launchers that died: notes the crash in their logs, and keeps their interim
 * change sets. Gives the folder that holds all runs, which need not exist, and the labels of the
 * live ones, oldest first.
 */
MUST_USE bool run_folder_sweep(struct arena *arena, const char **runs_out, struct strings *live_out,
                               struct error *err);

/* The folder of the live run with that name or id. */
MUST_USE bool run_folder_find(struct arena *arena, const char *run, const char **path_out,
                              struct error *err);

/* Whether RUN is the label, its id or its name. */
bool run_label_matches(const char *label, const char *run);
const char *run_label_name(const char *label);
