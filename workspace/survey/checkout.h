/* A checkout on the host, and the .git folder that a guest gets in place of its own. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/map.h"

struct tracked_path {
    enum { TRACKED_FILE, TRACKED_FOLDER, TRACKED_SUBMODULE } kind;
    bool is_skipped; /* by a sparse checkout */
    const char *id;

    /* As the host's index noted it. */
    struct timespec changed, modified;
    uint32_t inode, size;

    /* Its inode in the guest, if it goes in and still holds what `id` names; else 0. */
    uint32_t guests_inode;
};

/* Starts as {.arena = arena, .top = top}. Paths on the host are real. */
struct host_checkout {
    struct arena *arena;
    const char *top;

    const char *own;             /* the folder that holds its HEAD and its index */
    const char *common;          /* the folder that holds its objects */
    const char *commit, *branch; /* HEAD's; either may be NULL */
    const char *excludes;        /* the text of info/exclude */
    const char *users_excludes;  /* the path that core.excludesFile names, or git's default */
    struct timespec indexed;
    struct map tracked; /* a struct tracked_path for each path from the top, folders too */
};

/* checkout.c: whether FOLDER has a .git folder with a HEAD, or a .git file of no bare repository.
 */
bool checkout_is_at(const char *folder);

/* Reads what it tracks in FOLDER, which is its top or lies in it. */
MUST_USE bool checkout_read(struct host_checkout *checkout, const char *folder, struct error *err);

/* Notes that FILE goes in as it is in STATUS, with that inode. */
void checkout_note_copy(const struct host_checkout *checkout, struct tracked_path *file,
                        const struct stat *status, uint32_t guests_inode);

/* The text of a file of patterns; "" if PATH is no regular file. */
MUST_USE bool checkout_read_patterns(struct arena *arena, const char *path, const char **text_out,
                                     struct error *err);

/* git_folder.c: sets `own` and `common`, and fails unless they are this checkout's. */
MUST_USE bool git_folder_find(struct host_checkout *checkout, struct error *err);

/* Fails if git would take objects from any other folder than `common`. */
MUST_USE bool git_folder_check_objects(const struct host_checkout *checkout, struct error *err);

/*
 * repository.c: makes FOLDER a .git with the history that HEAD reaches, and nothing else of the
 * host's. MORE_EXCLUDES are lines for its info/exclude. BEGUN is from before any file was examined.
 */
MUST_USE bool repository_write(const struct host_checkout *checkout, const char *folder,
                               const char *more_excludes, struct timespec begun, struct error *err);
