/*
 * The change sets that runs have left, in the state folder. Each is two files that are named after
 * the run's label. docs/changes.md has their format.
 *
 * The records are written first and removed first. A summary without them is of a run that changed
 * nothing, or whose changes have been applied. Records that were applied to the folder get another
 * name, and stay for a while: they may hold the only copy of the user's uncommitted work.
 */
#pragma once

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/units.h"

#define CHANGE_SET_FORMAT 1
#define CHANGE_FOLDER "changes"
#define CHANGE_SUMMARY_SUFFIX ".changes.json" /* which the supervisor writes */
#define CHANGE_RECORDS_SUFFIX ".changes-1"    /* which the worker writes */
#define CHANGE_APPLIED_SUFFIX ".applied-1"    /* the same, once applied */

/* A last report with more ends its run. Renaming a folder takes two records for each file in it. */
#define CHANGE_RECORDS_MAX 500000
#define CHANGE_PATHS_SIZE_MAX (64 * MIB)

/* It takes their number, and " was" or "s were". */
#define CHANGE_IGNORED_NOTE "%" PRIu64 " new path%s ignored and left out"

enum path_kind {
    PATH_ABSENT,
    PATH_FOLDER,
    PATH_FILE,
    PATH_EXECUTABLE,
    PATH_LINK,

    /* These are only ever `after`, and may come between any two other records. */
    PATH_LOST,     /* the guest could not send what is there */
    PATH_MESSAGE,  /* of a commit in the checkout at that path; the newest comes first */
    PATH_IGNORED,  /* as WIRE_ENTRY_IGNORED */
    PATH_INDEX,    /* as WIRE_ENTRY_INDEX */
    PATH_MOVED,    /* as WIRE_ENTRY_MOVED */
    PATH_UNMERGED, /* as WIRE_ENTRY_UNMERGED */
};

/* It is followed by the path and a NUL byte, the content after, and the content before. */
struct change_record {
    uint16_t before, after; /* enum path_kind */
    uint32_t path_size;
    uint64_t after_size, before_size;
};

/* Whether no part of PATH is empty, "." or "..". */
static inline bool change_path_is_plain(const char *path)
{
    for (size_t length = 0;; path += length + 1) {
        length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        if (!path[length])
            return true;
    }
}

/* The order of records: by bytes, but a folder's are next to it. */
static inline bool change_path_follows(const char *path, const char *earlier)
{
    for (; *path && *path == *earlier; path++)
        earlier++;
    return *path && (!*earlier || *earlier == '/' ||
                     (*path != '/' && (unsigned char)*path > (unsigned char)*earlier));
}

struct stored_changes {
    const char *label;
    const char *summary, *records, *applied; /* the paths of its files */
    uint64_t size;                           /* of the records; 0 if there are none */
};

struct change_store LIST_OF(struct stored_changes);

/* The files that LABEL has, or is to have, in FOLDER. */
struct stored_changes change_store_locate(struct arena *arena, const char *folder,
                                          const char *label);

/*
 * While a run goes on, its own folder holds an interim change set, in case no last one comes. Each
 * has a higher NUMBER than the one that it replaces.
 */
struct stored_changes change_store_locate_interim(struct arena *arena, const char *run_folder,
                                                  unsigned number);

/* Makes INTERIM the change set of the run LABEL, unless that has one. It can be repeated. */
MUST_USE bool change_store_adopt(const struct stored_changes *interim, const char *label,
                                 struct error *err);

/* The same for the newest in the folder of a run that has died, if there is any. */
MUST_USE bool change_store_rescue(const char *run_folder, const char *label, struct error *err);

/* Oldest first. */
MUST_USE bool change_store_list(struct arena *arena, struct change_store *store_out,
                                struct error *err);
