/*
 * A change set, as those who show it or apply it read it. The supervisor wrote its summary. Its
 * records are a worker's, and are trusted no more than the guest that may have taken that over.
 */
#pragma once

#include "base/digest.h"
#include "base/map.h"
#include "launch/disks/change_store.h"

/* Far above that of a checkout with thousands of submodules. */
#define CHANGE_SUMMARY_SIZE_MAX (16 * MIB)

struct change_summary {
    const char *run, *name, *grant, *image_name;
    const char *folder; /* real, when the run began */
    const char *branch; /* that all of them were committed on; or NULL */
    struct digest image;
    struct digest digest; /* of the records */
    uint64_t time, files, ignored, size;
    bool is_whole;

    /* Each comes after the one that holds it. */
    struct LIST_OF(struct changed_checkout {
        const char *path;   /* in the folder; "" if it is the folder, or lies around it */
        const char *prefix; /* the folder's path in such a checkout; else "" */
        const char *commit; /* its HEAD; or NULL */
    }) checkouts;
    struct strings hooks; /* the files and folders in it that git's settings would run or read */
};

/* What comes before a change's path in a patch: the folder's path in its checkout, or "". */
static inline const char *change_summary_prefix(const struct change_summary *summary)
{
    return summary->checkouts.count ? summary->checkouts.items[0].prefix : "";
}

#define CHANGE_IS_LOST \
    "it is too large for the workspace, its path is too long, or it could not be read"

/* The sides of a change, and their number. */
enum change_side { SIDE_BEFORE, SIDE_AFTER, CHANGE_SIDES };

struct path_change {
    const char *path;
    struct path_state {
        enum path_kind kind;
        struct bytes content;
    } sides[CHANGE_SIDES];
    size_t parent, end;  /* what lies in it follows it in the list, up to `end` */
    const char *refusal; /* why neither it nor anything in it can be applied; or NULL */
};

struct change_set {
    struct arena *arena;
    struct change_summary summary;

    /* A tree, in the order of the records. The first stands for the bound folder. */
    struct LIST_OF(struct path_change) changes;
    struct LIST_OF(struct lost_path {
        const char *path;
        const char *cause;
    }) lost; /* work that is in no record */

    /* The first of those that may hold what some change deletes or undoes; or it has no path. */
    struct lost_path stranded;
    struct LIST_OF(struct ignored_path {
        const char *path;
        bool is_work; /* it or something in it, so it is among the lost too */
    }) ignored;       /* new ones, in the order of the tree; none lies in another */
    bool has_unnamed_ignored;
    struct LIST_OF(struct commit_message {
        const char *checkout;
        struct bytes text;
    }) messages; /* oldest first */

    struct map names; /* for change_check.c */
};

/* change_set.c */

MUST_USE bool change_summary_parse(struct arena *arena, struct bytes text,
                                   struct change_summary *summary_out, struct error *err);

/* SET has its arena and its summary. It points into RECORDS, which must be the summary's. */
MUST_USE bool change_set_parse(struct change_set *set, struct bytes records, struct error *err);

/* The same for a file, which stays mapped for as long as the process lives. */
MUST_USE bool change_set_read(struct change_set *set, int records, struct error *err);

static inline bool path_is_file_or_link(const struct path_state *state)
{
    return state->kind > PATH_FOLDER;
}

/* False for a folder that is only in the list for what lies in it. */
static inline bool path_has_changed(const struct path_change *change)
{
    return change->sides[SIDE_BEFORE].kind != PATH_FOLDER ||
           change->sides[SIDE_AFTER].kind != PATH_FOLDER;
}

/* The position after that of CHANGE, and after all that lies in it if it is refused. */
static inline size_t change_next(const struct change_set *set, size_t position)
{
    return set->changes.items[position].refusal ? set->changes.items[position].end : position + 1;
}

const char *change_name(const struct path_change *change);

/* change_check.c */

/* Sets the refusals that follow from the set alone. change_set_parse() has done that. */
void change_set_check(struct change_set *set);

/* The new path that a deleted one differs from only in case or Unicode form; or NULL. */
const struct path_change *change_respelled(const struct change_set *set,
                                           const struct path_change *deleted);

/* Refuses what would make or change a repository, together with what the open FOLDER holds. */
void change_set_check_repositories(struct change_set *set, int folder);

/* left_out.c: these take a record of PATH_IGNORED, of PATH_INDEX, of PATH_MOVED and of
 * PATH_UNMERGED. */
void left_out_add(struct change_set *set, const char *path);
void left_out_check(struct change_set *set, const char *checkout, struct bytes index);
void left_out_moved(struct change_set *set, const char *path);
void left_out_unmerged(struct change_set *set, const char *path);

/* risks.c: how the change could run code on the host, as "a git hook"; or NULL. */
const char *change_risk(const struct change_set *set, const struct path_change *change);
