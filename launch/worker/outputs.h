/* What a guest hands back: files, folders and links, only ever beneath the bound folder. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"
#include "launch/worker/protocol.h"

/* Each file of a batch takes two descriptors. */
#define OUTPUT_BATCH_MAX 2048

struct output {
    struct worker_output granted;

    /* If it is bound. The places are the host's reserved ones in that folder, folded. */
    int folder;
    const char *host_path;
    struct LIST_OF(struct output_place {
        enum worker_place_kind kind;
        const char *folded;
    }) places;

    uint64_t entries, bytes; /* that were taken */
    uint64_t announced_entries, announced_bytes, announced_pages;
    uint64_t folders_made;
    bool was_full;               /* so none of its files replaces one */
    struct strings repositories; /* sorted: the folders that turned out to be one */
};

/* An entry that has no name on the host yet. */
struct output_file {
    size_t grant;
    const char *path; /* NULL once it has been dropped */
    uint64_t size;
    enum wire_entry_kind kind;
    int parent;
    struct draft draft; /* of a file */
    const char *target; /* of a link */
};

struct output_batch {
    struct arena arena;
    struct LIST_OF(struct output_file) files;
};

/* The caller fills in the members up to `tell`, and zeroes the rest. */
struct outputs {
    struct output grants[PLAN_GRANTS_MAX];
    uint64_t active; /* a bit for each grant that is in force */
    bool overwrite;
    size_t batch_max;
    const char *tag; /* goes into the name of an entry whose own is taken */
    void (*tell)(const struct output_notice *notice);

    bool has_old_init; /* which tells of no modes, no targets and no full folder */
    struct arena arena;

    /* An entry that can't be written costs the others nothing. */
    struct output_totals totals;
    uint32_t named[PLAN_GRANTS_MAX][OUTPUT_FATES];
    enum worker_limit exceeded; /* after a failure: the ceiling that caused it, if one did */

    struct output_file current;
    uint64_t remaining; /* bytes of it that are still to come */
    struct arena current_arena;
    struct buffer current_target;

    /* The last folder that was lost, and the last private one whose place an open one has. */
    struct output_folder {
        size_t grant;
        char path[WIRE_PATH_MAX + 1];
    } lost_folder, private_folder;

    /*
     * Whole files wait, so that many can share a sync. Those that would be a repository's hooks or
     * settings wait longer, to see whether the rest of one comes. Links wait for their targets.
     */
    struct output_batch batch, suspects, links;
    size_t links_size;
};

/* outputs.c */

struct wire_entry output_read_entry(struct cursor *cursor);

/* MODE, without the group or the others if MODEL keeps them from reading. */
mode_t output_closed_like(mode_t mode, mode_t model);

/* These take a guest's unchecked words, and fail only if it floods or breaks the wire's rules. */
MUST_USE bool outputs_begin(struct outputs *outputs, size_t grant, const struct wire_entry *entry,
                            struct bytes path, struct error *err);
MUST_USE bool outputs_continue(struct outputs *outputs, struct bytes content, struct error *err);

/* Syncs and names every whole file. One that is not whole yet is lost. */
void outputs_finish(struct outputs *outputs);

/* output_batch.c */

void output_note(struct outputs *outputs, const struct output_file *file, enum output_fate fate,
                 const char *note);

/* Notes why the entry is not written, and lets go of it. */
void output_drop(struct outputs *outputs, struct output_file *file, enum output_fate fate,
                 const char *why);
void output_release(struct output_file *file);

/* Drops the entry if its grant is not. */
bool output_is_in_force(struct outputs *outputs, struct output_file *file);

/* Takes a whole file or link, and writes those that wait if there are enough. */
void output_enqueue(struct outputs *outputs, struct output_file *file);
void output_place_all(struct outputs *outputs);

/* Syncs the name of a new folder. Past the first few, that is left to output_sync_folders(). */
MUST_USE bool output_sync_folder(struct outputs *outputs, const struct output_file *folder,
                                 struct error *err);
void output_sync_folders(struct outputs *outputs, size_t grant);

/* output_path.c */

/* Whether a name or a link's target is fit to be shown by whoever lists the folder. */
bool output_text_is_plain(struct bytes text);

MUST_USE bool output_check_path(struct bytes path, struct error *err);

/* Refuses a reserved PATH; and unless it IS_FOLDER, one on the way to a reserved place. */
MUST_USE bool output_check_place(const struct output *output, const char *path, bool is_folder,
                                 struct error *err);

/* Opens the folder that is to hold FILE, through no link. Its path becomes the one on the host. */
MUST_USE bool output_open_parent(const struct outputs *outputs, struct arena *arena,
                                 struct output_file *file, struct error *err);

/* Refuses a NAME in the open folder PARENT that would make a repository of it, or be its hooks. */
MUST_USE bool output_check_neighbours(int parent, const char *name, struct error *err);

const char *output_name(const char *path);

/* PATH with the run's tag in its last part. */
const char *output_tagged(const struct outputs *outputs, struct arena *arena, const char *path);

/* output_link.c */

/* Follows LINK on the host, and refuses it unless it stays in its folder and off what is reserved.
 */
MUST_USE bool output_check_link(const struct output *output, const struct output_file *link,
                                bool *dangles_out, struct error *err);
