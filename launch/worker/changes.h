/*
 * A workspace's report, on its way from the guest's entries to a change set's records. What each
 * path held before is taken from the host's own copy, and never from the guest. What the records
 * would do to a folder is judged by those who read them, in workspace/.
 */
#pragma once

#include "launch/disks/change_store.h"
#include "launch/worker/protocol.h"

/* The caller fills in the members up to `tell`, and zeroes the rest. */
struct change_writer {
    size_t grant;
    uint64_t room;     /* 0 if the run has no workspace */
    struct bytes disk; /* the input disk */
    int last_fd;
    void (*tell)(const struct change_notice *notice);

    bool is_open;
    struct change_report {
        int fd;
        const char *rules; /* for guest/ignore.h, on the disk */
        struct change_notice notice;
        uint64_t entries, paths_size, content_size, messages_size; /* that were announced */
        bool has_changes, is_overfull;
        bool counts_last_path; /* among the notice's files */
        char last_path[WIRE_PATH_MAX + 1];
        bool is_ignored[WIRE_PATH_MAX + 2]; /* of the last folder at each depth; 0 is the top */

        /* The entry in hand. */
        struct change_record record;
        char path[WIRE_PATH_MAX + 1];
        struct bytes before;
        uint64_t remaining;
        bool is_dropped, differs;
    } report;
};

/* Opens a report that goes to FD, which it closes in the end; or the last one, for `last_fd`. */
void changes_open(struct change_writer *writer, int fd);

/* These take a guest's unchecked words, and fail only if it floods or breaks the wire's rules. */
MUST_USE bool changes_begin(struct change_writer *writer, const struct wire_entry *entry,
                            struct bytes path, struct error *err);
MUST_USE bool changes_continue(struct change_writer *writer, struct bytes content,
                               struct error *err);

/* Tells of the report, if one is open. */
void changes_close(struct change_writer *writer, bool is_finished);
