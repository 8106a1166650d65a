/* A `git` input: a ref resolved to a commit, whose tree enters the store as a tar. */
#include <string.h>

#include "base/text.h"
#include "builder/inputs/git_clone.h"
#include "builder/inputs/git_export.h"
#include "builder/inputs/kinds.h"
#include "spec/pins/address.h"

#define SSH_START "ssh://git@"

static bool store_tree(const struct input_job *job, const struct git_clone *clone,
                       const char *commit, struct lock_file *file, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};

    file->name = "tree.tar";
    return store_begin(job->store, &draft, err) && git_export(&clone->git, commit, draft.fd, err) &&
           store_commit(job->store, &draft, &file->digest, &file->size, err);
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    AUTO_GIT_CLONE struct git_clone clone = {0};

    /* A ref that is named like a commit must not stand in for that commit. */
    return git_clone_open(job, input->source, &clone, err) &&
           (git_is_id(input->ref)
                ? git_clone_fetch_id(&clone, input->ref, input->ref, &input->revision, err)
                : git_clone_fetch_ref(&clone, input->ref, &input->revision, err)) &&
           store_tree(job, &clone, input->revision, list_push(job->arena, &input->files), err);
}

/* The ref is only a hint of where to find the commit: a ref that has moved changes nothing. */
static bool fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    AUTO_GIT_CLONE struct git_clone clone = {0};
    const char *commit = NULL;
    struct lock_file file;

    if (!git_is_id(input->revision))
        return error_set(err, ERROR_INVALID, "the lock's revision is no commit");
    if (!git_clone_open(job, input->source, &clone, err))
        return false;
    if (git_clone_fetch_id(&clone, input->revision, input->ref, &commit, err))
        return store_tree(job, &clone, commit, &file, err);
    return err->kind == ERROR_MISSING &&
           error_set(err, ERROR_MISSING, "%s has moved, and the locked commit %s is gone",
                     text_printable(input->ref[0] ? input->ref : "HEAD").s, input->revision);
}

static bool store_commit_at(const struct input_job *job, const char *address, const char *commit,
                            struct lock_file *file, struct error *err)
{
    AUTO_GIT_CLONE struct git_clone clone = {0};
    struct lock_file stored;
    const char *found = NULL;

    if (!git_clone_open(job, address, &clone, err) ||
        !git_clone_fetch_id(&clone, commit, "", &found, err) ||
        !store_tree(job, &clone, found, &stored, err))
        return error_wrap(err, "%s", url_shown(address).s);
    file->digest = stored.digest;
    file->size = stored.size;
    return true;
}

/* npm writes ssh://git@ for a public repository too, and itself asks over HTTPS as well. */
bool input_store_commit(const struct input_job *job, const char *address, const char *commit,
                        struct lock_file *file, struct error *err)
{
    const char *rest = text_starts_with(address, SSH_START) ? address + strlen(SSH_START) : NULL;
    struct error ignored;

    /* Such a path is not the spec's, and nothing has kept it within the project. */
    if (!strstr(address, "://") || text_starts_with(address, "file:"))
        return error_set(err, ERROR_INVALID, "%s is a repository of one machine",
                         url_shown(address).s) ||
               error_help(err, "depend on an address, which git's insteadOf can lead to a folder");
    return store_commit_at(job, address, commit, file, err) ||
           (rest && rest[strcspn(rest, ":/")] == '/' &&
            store_commit_at(job, arena_printf(job->arena, "https://%s", rest), commit, file,
                            &ignored));
}

const struct input_kind input_git = {.pin = pin, .fetch = fetch};
