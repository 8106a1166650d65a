/* Places on this host that no guest may read or write, with every path that leads to them. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "launch/disks/reserved_name.h"

struct reserved_place {
    const char *path; /* absolute, and through no link. It need not exist */
    const char *what; /* RESERVED_OWN or RESERVED_REPOSITORY */
    enum reserved_kind {
        RESERVED_STEP,   /* a folder or a link on the way to one, which must stay what it is */
        RESERVED_WHOLE,  /* with all that is in it */
        RESERVED_FOLDER, /* the same, and hutch makes it when it needs it */
    } kind;
    dev_t device;
    ino_t inode; /* 0 if it does not exist */
};

struct reserved_places LIST_OF(struct reserved_place);

/* Where PATH leads, also if its last parts do not exist yet. */
const char *reserved_resolve(struct arena *arena, const char *path);

/* Adds the place that PATH leads to, and the steps to it. */
void reserved_add(struct arena *arena, struct reserved_places *places, const char *path,
                  const char *what, enum reserved_kind kind);

/* The same for each entry of FOLDER, which may be a link, a mount or a file with a second name. */
void reserved_add_entries(struct arena *arena, struct reserved_places *places, const char *folder,
                          const char *what);

/* hutch's own folders: where it keeps them now, and where it would without the XDG variables. */
MUST_USE bool reserved_find_own(struct arena *arena, struct reserved_places *places_out,
                                struct error *err);

/* What the file or folder with STATUS is; or what the resolved PATH is or lies in. Else NULL. */
const char *reserved_by_identity(const struct reserved_places *places, const struct stat *status);
const char *reserved_by_path(const struct reserved_places *places, const char *path);

/* Whether the resolved PATH is named like one of hutch's folders, which may be another user's. */
bool reserved_is_own_by_name(const char *path);

/* Refuses a resolved PATH that lies in OWN or is named so. The user wrote it as GIVEN. */
MUST_USE bool reserved_check_readable(const struct reserved_places *own, const char *given,
                                      const char *path, struct error *err);

/* reserved_mounts.c: adds the other paths that mounts give each of the places. */
MUST_USE bool reserved_add_aliases(struct arena *arena, struct reserved_places *places,
                                   struct error *err);

/* reserved_hooks.c: adds the hooks and settings of the checkouts around and in the resolved FOLDER.
 */
void reserved_add_hooks(struct arena *arena, struct reserved_places *places, const char *folder);

/* The same for the one checkout at TOP. */
void reserved_add_checkout(struct arena *arena, struct reserved_places *places, const char *top);

/* Whether the resolved FOLDER is a repository's own, or lies in one. */
bool reserved_is_in_repository(const char *folder);
