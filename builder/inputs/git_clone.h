/* A temporary bare repository, and what the user's git fetches into it from one source. */
#pragma once

#include "builder/inputs/git_program.h"
#include "builder/inputs/pin.h"

/* Starts as {0}. */
struct git_clone {
    struct git_program git;
    const char *address; /* on the network, or an absolute path */
    const char *folder;
};

MUST_USE bool git_clone_open(const struct input_job *job, const char *source,
                             struct git_clone *clone, struct error *err);
void git_clone_close(struct git_clone *clone);
#define AUTO_GIT_CLONE CLEANUP(git_clone_close)

/* Whether TEXT is a whole object id, of SHA-1 or of SHA-256. */
bool git_is_id(const char *text);

/*
 * Each of these fetches a commit with its files, and gives its id. An empty REF means HEAD. ID may
 * be a tag's, and HINT is a ref whose history may hold it. What the source lacks is ERROR_MISSING.
 */
MUST_USE bool git_clone_fetch_ref(struct git_clone *clone, const char *ref, const char **commit_out,
                                  struct error *err);
MUST_USE bool git_clone_fetch_id(struct git_clone *clone, const char *id, const char *hint,
                                 const char **commit_out, struct error *err);
