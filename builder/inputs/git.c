/* A `git` input: a ref resolved to a commit, whose tree enters the store as a tar. */
#include "base/text.h"
#include "builder/inputs/git_clone.h"
#include "builder/inputs/git_export.h"
#include "builder/inputs/kinds.h"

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

const struct input_kind input_git = {.pin = pin, .fetch = fetch};
