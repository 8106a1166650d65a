/*
 * Writing a run's record: one signed JSON line per event, each naming the one before it.
 * docs/audit.md has the format. Record a decision first, and act only if that worked.
 *
 *     struct json_writer *record = audit_begin(&audit, "bind");
 *     json_put_text(record, "grant", name);
 *     if (!audit_commit(&audit, err))
 *         return false;
 *
 * An event's fields go in the record's member "details". Never put a secret's value there.
 */
#pragma once

#include "base/error.h"
#include "base/json_writer.h"
#include "verify/key.h"

#define AUDIT_FORMAT 1
#define AUDIT_SUFFIX ".jsonl"

/* A record ends with this, its signature in hexadecimal, and `"}`. All before it is signed. */
#define AUDIT_SIGNATURE_MARK ",\"signature\":\""

/* Distinct records of one counted event. It keeps the log of the noisiest guest to megabytes. */
#define AUDIT_EVENT_BUDGET 4096

/* Starts as {0}. */
struct audit {
    const char *path;
    uint64_t count;     /* of records */
    struct digest head; /* of the last record, which stands for all of them */

    struct arena arena;
    int fd;
    const char *run, *event;
    struct secret_key key;
    struct buffer details;
    struct json_writer writer;
    struct LIST_OF(struct counted_event) counted;
};

/* The folder of the logs, and the labels of the runs that have one there, oldest first. */
MUST_USE bool audit_list(struct arena *arena, const char **folder_out, struct strings *labels_out,
                         struct error *err);

/* Makes the log of the run LABEL, with its "open" record. Its lock says that the run goes on. */
MUST_USE bool audit_open(const char *label, const char *name, struct audit *audit,
                         struct error *err);

/* EVENT must outlive the commit. */
struct json_writer *audit_begin(struct audit *audit, const char *event);
MUST_USE bool audit_commit(struct audit *audit, struct error *err);

/* Adds a member that is equal for equal texts, and tells nothing to one who lacks the audit key. */
void audit_put_keyed_hash(struct audit *audit, const char *key, struct bytes text);

/* For whatever a guest can cause: repeats are counted, and so is all past a budget per event. */
MUST_USE bool audit_commit_counted(struct audit *audit, struct error *err);

/* For the event "end": writes the outstanding counts, then the record, and syncs. */
MUST_USE bool audit_commit_last(struct audit *audit, struct error *err);

/*
 * Syncs the log of the run LABEL as it stands, and its name. That waits for the disk, so it is for
 * a task, or for the command that asked the run for something.
 */
MUST_USE bool audit_sync(const char *label, struct error *err);

void audit_close(struct audit *audit);
#define AUTO_AUDIT CLEANUP(audit_close)

/* Ends the log of the run LABEL, whose launcher died, unless it is absent or has ended. */
MUST_USE bool audit_note_crash(const char *label, struct error *err);

/* For both: loads the key, and gives the path of the log. */
MUST_USE bool audit_prepare(struct audit *audit, const char *label, const char **path_out,
                            struct error *err);
