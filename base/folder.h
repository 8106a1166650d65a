/* Folders and paths on the host, and where hutch keeps its own. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

/* NAME beneath FOLDER; an absolute NAME stands for itself. */
char *path_join(struct arena *arena, const char *folder, const char *name);

/* What dirname() gives: "a/b/" has the parent "a", and "b" has ".". */
char *path_parent(struct arena *arena, const char *path);

/* Whether the clean path PATH is FOLDER or lies beneath it. */
bool path_is_within(const char *path, const char *folder);

bool folder_exists(const char *path);

/* Makes PATH and its missing parents, and syncs their names. */
MUST_USE bool folder_make(const char *path, mode_t mode, struct error *err);

/* The same without the syncs: for scratch space, or for a caller that syncs it all later. */
MUST_USE bool folder_make_passing(const char *path, mode_t mode, struct error *err);

/* The names in a folder, sorted by bytes. */
MUST_USE bool folder_list(struct arena *arena, const char *path, struct strings *names_out,
                          struct error *err);

/* The same for a path relative to the descriptor PARENT, unsorted. Failure sets errno. */
bool folder_list_at(struct arena *arena, int parent, const char *path, struct strings *names_out);

/* Removes PATH and all beneath it, read-only folders too. Follows no link. Absent is fine. */
MUST_USE bool folder_remove(const char *path, struct error *err);

/* The same, so that no power cut brings it back. */
MUST_USE bool folder_remove_synced(const char *path, struct error *err);

/* Syncs the names in the folder PATH; or the one name that PATH has, or had, in its own folder. */
MUST_USE bool folder_sync(const char *path, struct error *err);
MUST_USE bool path_sync_name(const char *path, struct error *err);

enum home {
    HOME_CONFIG, /* keys and policy */
    HOME_CACHE,  /* the store and the build cache */
    HOME_STATE,  /* audit logs, volumes and checkpoints */
};

/* Where one of them is in USER_HOME, unless a variable says otherwise. */
const char *home_default(struct arena *arena, enum home home, const char *user_home);

/* The path of NAME in one of hutch's XDG folders. Nothing is created. */
MUST_USE bool home_path(struct arena *arena, enum home home, const char *name,
                        const char **path_out, struct error *err);

/* The same for a folder, which is made, for its owner only, if it is absent. */
MUST_USE bool home_folder(struct arena *arena, enum home home, const char *name,
                          const char **path_out, struct error *err);
