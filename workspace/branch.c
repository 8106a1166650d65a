/*
 * Commits changes on a new branch, with libgit2, which runs no hook and no filter's program. Only
 * the trees above a change are read. The commits follow from the change set alone, so a second try
 * makes the same ones.
 */
#include <errno.h>
#include <git2.h>
#include <git2/sys/repository.h>
#include <stdio.h>

#include "base/credential.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/setting.h"
#include "base/text.h"
#include "workspace/apply.h"
#include "workspace/patch.h"

#define AUTHOR "hutch"
#define ADDRESS "hutch@localhost"

DEFINE_CLEANUP(git_treebuilder *, git_treebuilder_free)
DEFINE_CLEANUP(git_tree *, git_tree_free)
DEFINE_CLEANUP(git_commit *, git_commit_free)
DEFINE_CLEANUP(git_signature *, git_signature_free)
DEFINE_CLEANUP(git_index *, git_index_free)
DEFINE_CLEANUP(git_odb *, git_odb_free)
DEFINE_CLEANUP(git_reference *, git_reference_free)

struct branch_checkout {
    const struct changed_checkout *noted;
    const char *top;            /* on the host */
    git_repository *repository; /* NULL if it has no changes */
    git_oid commit;
};

struct branch_job {
    struct arena *arena;
    const struct change_set *set;
    const struct selection *selection;
    const char *name; /* of the reference */
    struct LIST_OF(struct branch_checkout) checkouts;
    struct map checkouts_by_path;
    struct strings uncommitted; /* the user's own files that go into the first commit */

    /* The tree that is being written. */
    struct branch_checkout *checkout;
    enum change_side side;
};

static bool git_fails(const struct branch_job *job, struct error *err)
{
    const git_error *cause = git_error_last();

    return error_set(err, ERROR_FAILED, "can't commit in %s: %s",
                     text_printable(job->checkout->top).s,
                     text_printable(cause ? cause->message : "libgit2 gives no reason").s);
}

static bool refuse(const struct path_change *change, const char *why, struct error *err)
{
    return error_set(err, ERROR_UNTRUSTED, "%s can't go on a branch: %s",
                     text_printable(change->path).s, why) ||
           error_help(err, "name the other paths, or apply the changes to the folder");
}

static const char *path_in_checkout(struct arena *arena, const struct changed_checkout *checkout,
                                    const char *path)
{
    path += strlen(checkout->path) + (*checkout->path != '\0');
    return *checkout->prefix ? path_join(arena, checkout->prefix, path) : path;
}

/* What git would have encrypted, or put into a store for large files, must not be committed bare.
 */
static bool check_file(const struct branch_job *job, const struct path_change *change,
                       const char *path, bool is_tracked, struct error *err)
{
    const char *names[] = {"filter", "working-tree-encoding"}, *values[COUNT_OF(names)];
    git_repository *repository = job->checkout->repository;
    int is_ignored = 0;

    if (git_attr_get_many(values, repository, 0, path, COUNT_OF(names), names) < 0 ||
        (!is_tracked && job->side == SIDE_BEFORE &&
         git_ignore_path_is_ignored(&is_ignored, repository, path) < 0))
        return git_fails(job, err);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (git_attr_value(values[i]) == GIT_ATTR_VALUE_STRING)
            return refuse(change,
                          "git's attributes give it a filter or an encoding, and hutch runs none",
                          err);
    return !is_ignored || refuse(change, "it is an ignored file of yours", err);
}

/* With a path, libgit2 turns line ends into those that the repository keeps. */
static bool write_blob(const struct branch_job *job, const struct path_change *change,
                       bool is_tracked, git_oid *id_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct path_state *state = &change->sides[job->side];
    const char *path = path_in_checkout(&arena, job->checkout->noted, change->path);
    git_repository *repository = job->checkout->repository;
    git_filter_list *filters = NULL;
    git_buf converted = {0};

    if (state->kind != PATH_LINK && !check_file(job, change, path, is_tracked, err))
        return false;

    bool is_written =
        (state->kind == PATH_LINK ||
         git_filter_list_load(&filters, repository, NULL, path, GIT_FILTER_TO_ODB,
                              GIT_FILTER_ALLOW_UNSAFE) == 0) &&
        (!filters || git_filter_list_apply_to_buffer(&converted, filters, state->content.data,
                                                     state->content.size) == 0) &&
        git_blob_create_from_buffer(id_out, repository,
                                    filters ? converted.ptr : state->content.data,
                                    filters ? converted.size : state->content.size) == 0;
    git_filter_list_free(filters);
    git_buf_dispose(&converted);
    return is_written || git_fails(job, err);
}

/* Where files have no modes of their own, only a mode that the guest changed is taken. */
static git_filemode_t choose_mode(const struct branch_job *job, const struct path_change *change,
                                  git_filemode_t old)
{
    enum path_kind kind = change->sides[job->side].kind;

    if (kind == PATH_LINK)
        return GIT_FILEMODE_LINK;
    if (kind == change->sides[SIDE_BEFORE].kind &&
        (old == GIT_FILEMODE_BLOB || old == GIT_FILEMODE_BLOB_EXECUTABLE) &&
        change->sides[SIDE_AFTER].kind == kind)
        return old;
    return kind == PATH_EXECUTABLE ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
}

static bool write_tree(struct branch_job *job, size_t position, const char *prefix, git_oid *id,
                       struct error *err);

/* A zero ID takes the name out. */
static bool set_entry(const struct branch_job *job, git_treebuilder *builder, const char *name,
                      const git_oid *id, git_filemode_t mode, struct error *err)
{
    if (git_oid_is_zero(id))
        return !git_treebuilder_get(builder, name) || git_treebuilder_remove(builder, name) == 0 ||
               git_fails(job, err);
    return git_treebuilder_insert(NULL, builder, name, id, mode) == 0 || git_fails(job, err);
}

static git_filemode_t find_entry(git_treebuilder *builder, const char *name, git_oid *tree_out)
{
    const git_tree_entry *entry = git_treebuilder_get(builder, name);
    git_filemode_t mode = entry ? git_tree_entry_filemode(entry) : GIT_FILEMODE_UNREADABLE;

    *tree_out = mode == GIT_FILEMODE_TREE ? *git_tree_entry_id(entry) : (git_oid){0};
    return mode;
}

/* The file went into the guest as it was, but a commit is what gets pushed. */
static bool take_uncommitted(struct branch_job *job, const struct path_change *change,
                             struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes head = change->sides[SIDE_BEFORE].content;

    head.size = SMALLER(head.size, CREDENTIAL_HEAD_SIZE);
    head.data = arena_copy(&arena, head.data, head.size);
    *list_push(job->arena, &job->uncommitted) = change->path;
    return !(credential_by_name(change->path) || credential_by_content(change->path, head)) ||
           refuse(change, "you had not committed it as it was, and it looks like a credential",
                  err);
}

static bool put_change(struct branch_job *job, git_treebuilder *builder, size_t position,
                       struct error *err)
{
    const struct path_change *change = &job->set->changes.items[position];
    const struct branch_checkout *inner = map_get(&job->checkouts_by_path, change->path);
    const char *name = change_name(change);
    bool is_itself = job->selection->marks[position] == SELECTED_ITSELF;
    git_oid id;
    git_filemode_t old = find_entry(builder, name, &id);

    if (inner && inner->repository)
        return job->side == SIDE_BEFORE || old != GIT_FILEMODE_COMMIT ||
               set_entry(job, builder, name, &inner->commit, old, err);
    if ((inner || old == GIT_FILEMODE_COMMIT) && job->side == SIDE_BEFORE)
        return true;
    if ((inner || old == GIT_FILEMODE_COMMIT) &&
        (!is_itself || change->sides[SIDE_AFTER].kind == PATH_FOLDER))
        return refuse(change,
                      "it is a submodule that is not checked out, or is only partly deleted", err);
    if (!inner && (old == GIT_FILEMODE_TREE || change->sides[job->side].kind == PATH_FOLDER) &&
        !write_tree(job, position, "", &id, err))
        return false;
    if (!is_itself || !path_is_file_or_link(&change->sides[job->side]))
        return set_entry(job, builder, name, &id, GIT_FILEMODE_TREE, err);
    if (!git_oid_is_zero(&id) && job->side == SIDE_AFTER)
        return refuse(change, "a folder of that name has other files in the last commit", err);

    const git_tree_entry *committed = git_treebuilder_get(builder, name);
    return write_blob(job, change, old != GIT_FILEMODE_UNREADABLE, &id, err) &&
           (job->side == SIDE_AFTER ||
            (committed && git_oid_equal(git_tree_entry_id(committed), &id)) ||
            take_uncommitted(job, change, err)) &&
           set_entry(job, builder, name, &id, choose_mode(job, change, old), err);
}

/* Replaces *ID, which is zero for an empty tree. The folder at POSITION is at PREFIX in that tree.
 */
static bool write_tree(struct branch_job *job, size_t position, const char *prefix, git_oid *id,
                       struct error *err)
{
    const struct path_change *changes = job->set->changes.items;
    CLEANUP(auto_git_tree_free) git_tree *old = NULL;
    CLEANUP(auto_git_treebuilder_free) git_treebuilder *builder = NULL;

    if ((!git_oid_is_zero(id) && git_tree_lookup(&old, job->checkout->repository, id) < 0) ||
        git_treebuilder_new(&builder, job->checkout->repository, old) < 0)
        return git_fails(job, err);
    if (*prefix) {
        const char *name = arena_copy(job->arena, prefix, strcspn(prefix, "/"));

        find_entry(builder, name, id);
        prefix += strlen(name);
        if (!write_tree(job, position, prefix + (*prefix == '/'), id, err) ||
            !set_entry(job, builder, name, id, GIT_FILEMODE_TREE, err))
            return false;
    } else {
        for (size_t i = position + 1; i < changes[position].end; i = changes[i].end)
            if (job->selection->marks[i] && !put_change(job, builder, i, err))
                return false;
    }
    *id = (git_oid){0};
    return git_treebuilder_entrycount(builder) == 0 || git_treebuilder_write(id, builder) == 0 ||
           git_fails(job, err);
}

/* A guest's lines can't pass for hutch's own, which come last. */
static const char *compose_message(const struct branch_job *job)
{
    AUTO_BUFFER struct buffer guests = {0};
    AUTO_BUFFER struct buffer text = {0};
    const struct change_summary *summary = &job->set->summary;
    size_t count = 0;

    LIST_EACH (message, &job->set->messages) {
        if (job->side == SIDE_BEFORE || !text_equal(message->checkout, job->checkout->noted->path))
            continue;
        patch_append_lines(&guests, "", message->text);
        buffer_append_text(&guests, "\n");
        count++;
    }
    if (job->side == SIDE_BEFORE)
        buffer_printf(&text, "Record the uncommitted edits that %s started from\n\n",
                      summary->name);
    else if (count != 1)
        buffer_printf(&text, "Apply the changes of %s\n\n", summary->name);
    for (const char *line = buffer_text(&guests); *line; line = strchr(line, '\n') + 1)
        buffer_printf(&text, "%s%.*s\n",
                      strncasecmp(line, "Hutch-", strlen("Hutch-")) == 0 ? "> " : "",
                      (int)strcspn(line, "\n"), line);
    return arena_printf(job->arena, "%sHutch-Run: %s\nHutch-Image: %s\n", buffer_text(&text),
                        summary->run, digest_text(&summary->image).s);
}

/* Not git_commit_create(), which in libgit2 1.5 succeeds when it can't write the commit. */
static bool write_commit(const struct branch_job *job, const git_oid *tree_id,
                         const git_commit *parent, struct error *err)
{
    git_repository *repository = job->checkout->repository;
    CLEANUP(auto_git_signature_free) git_signature *author = NULL;
    CLEANUP(auto_git_tree_free) git_tree *tree = NULL;
    CLEANUP(auto_git_odb_free) git_odb *objects = NULL;
    CLEANUP(git_buf_dispose) git_buf text = {0};

    return (git_tree_lookup(&tree, repository, tree_id) == 0 &&
            git_signature_new(&author, AUTHOR, ADDRESS, (git_time_t)job->set->summary.time, 0) ==
                0 &&
            git_commit_create_buffer(&text, repository, author, author, NULL, compose_message(job),
                                     tree, parent ? 1 : 0, &parent) == 0 &&
            git_repository_odb(&objects, repository) == 0 &&
            git_odb_write(&job->checkout->commit, objects, text.ptr, text.size,
                          GIT_OBJECT_COMMIT) == 0) ||
           git_fails(job, err);
}

/* Puts one side of the changes on top of the checkout's `commit`, which is zero if it has none. */
static bool commit_side(struct branch_job *job, size_t position, struct error *err)
{
    struct branch_checkout *checkout = job->checkout;
    CLEANUP(auto_git_commit_free) git_commit *parent = NULL;
    CLEANUP(auto_git_treebuilder_free) git_treebuilder *empty = NULL;

    if (!git_oid_is_zero(&checkout->commit) &&
        git_commit_lookup(&parent, checkout->repository, &checkout->commit) < 0)
        return git_fails(job, err);

    git_oid id = parent ? *git_commit_tree_id(parent) : (git_oid){0};
    if (!write_tree(job, position, checkout->noted->prefix, &id, err))
        return false;
    if (job->side == SIDE_BEFORE && !parent && git_oid_is_zero(&id))
        return true;
    if (git_oid_is_zero(&id) && (git_treebuilder_new(&empty, checkout->repository, NULL) < 0 ||
                                 git_treebuilder_write(&id, empty) < 0))
        return git_fails(job, err);
    if (job->side == SIDE_BEFORE && parent && git_oid_equal(&id, git_commit_tree_id(parent)))
        return true;
    return write_commit(job, &id, parent, err);
}

/* The index is only asked for attributes and line ends, and libgit2 reads no split or sparse one.
 */
static bool open_index(git_repository *repository)
{
    CLEANUP(auto_git_index_free) git_index *index = NULL;

    return git_repository_index(&index, repository) == 0 ||
           (git_index_new(&index) == 0 && git_repository_set_index(repository, index) == 0);
}

/* A branch is a path, so none can lie in another. One that has no commit yet may be checked out. */
static bool check_name(const struct branch_job *job, struct error *err)
{
    git_repository *repository = job->checkout->repository;
    CLEANUP(git_strarray_dispose) git_strarray names = {0};
    CLEANUP(auto_git_reference_free) git_reference *head = NULL;
    git_oid found;

    if (git_reference_name_to_id(&found, repository, job->name) == 0 &&
        git_oid_equal(&found, &job->checkout->commit))
        return true;
    if (git_reference_list(&names, repository) < 0 ||
        git_reference_lookup(&head, repository, "HEAD") < 0)
        return git_fails(job, err);

    const char *taken =
        text_equal(git_reference_symbolic_target(head), job->name) ? job->name : NULL;
    for (size_t i = 0; !taken && i < names.count; i++)
        if (path_is_within(names.strings[i], job->name) ||
            path_is_within(job->name, names.strings[i]))
            taken = names.strings[i];
    return !taken ||
           error_set(err, ERROR_USAGE, "%s has a branch %s already",
                     text_printable(job->checkout->top).s,
                     text_printable(taken + strlen("refs/heads/")).s) ||
           error_help(err, "pick another name%s",
                      text_equal(taken, job->name) ? ""
                                                   : ": git can't have both NAME and NAME/MORE");
}

static bool commit_checkout(struct branch_job *job, size_t position, struct error *err)
{
    struct branch_checkout *checkout = job->checkout;
    const struct changed_checkout *noted = checkout->noted;
    const char *folder = job->set->summary.folder;

    checkout->top =
        *noted->path ? path_join(job->arena, folder, noted->path)
                     : arena_copy(job->arena, folder,
                                  strlen(folder) - SMALLER(strlen(folder), strlen(noted->prefix)));
    if (git_repository_open_ext(&checkout->repository, checkout->top, GIT_REPOSITORY_OPEN_NO_SEARCH,
                                NULL) < 0 ||
        !open_index(checkout->repository) ||
        (noted->commit && git_oid_fromstrp(&checkout->commit, noted->commit) < 0))
        return git_fails(job, err);
    for (job->side = SIDE_BEFORE; job->side < CHANGE_SIDES; job->side++)
        if (!commit_side(job, position, err))
            return false;
    return check_name(job, err);
}

/* libgit2 syncs each file and its name, but not the folders that it makes for them. */
static bool sync_folders(const struct branch_job *job, const char *innermost, struct error *err)
{
    const char *top = git_repository_commondir(job->checkout->repository);

    for (const char *path = innermost; !text_equal(path, "."); path = path_parent(job->arena, path))
        if (!folder_sync(path_join(job->arena, top, path), err) && err->system_errno != ENOENT)
            return false;
    return true;
}

/* A kill may have left this same update's lock. */
static bool create_branch(struct branch_job *job, struct error *err)
{
    struct branch_checkout *checkout = job->checkout;
    const char *lock = arena_printf(job->arena, "%s%s.lock",
                                    git_repository_commondir(checkout->repository), job->name);
    const char *locked = setting_read(job->arena, lock);
    CLEANUP(auto_git_reference_free) git_reference *branch = NULL;

    if ((!*locked || git_oid_streq(&checkout->commit, locked) == 0) && !folder_remove(lock, err) &&
        err->system_errno != ENOTDIR)
        return false;

    int result = git_reference_create(&branch, checkout->repository, job->name, &checkout->commit,
                                      false, "hutch apply");
    return result == 0 ||
           (result == GIT_EEXISTS &&
            git_reference_lookup(&branch, checkout->repository, job->name) == 0) ||
           git_fails(job, err);
}

/* Backwards, so that a submodule has its commit when that of the checkout around it is made. */
static bool commit_all(struct branch_job *job, struct error *err)
{
    const struct path_change *changes = job->set->changes.items;

    for (size_t i = job->set->changes.count; i-- > 0;) {
        job->checkout = map_get(&job->checkouts_by_path, changes[i].path);
        if (job->checkout && job->selection->marks[i] && !path_has_changed(&changes[i]) &&
            !commit_checkout(job, i, err))
            return false;
    }
    for (size_t i = job->checkouts.count; i-- > 0;) {
        job->checkout = &job->checkouts.items[i];
        if (job->checkout->repository &&
            !(sync_folders(job, "objects", err) && create_branch(job, err) &&
              sync_folders(job, path_parent(job->arena, job->name), err)))
            return false;
    }
    return true;
}

/* Only a submodule's deletion can be told to the checkout around it. */
static bool check_within_checkouts(const struct branch_job *job, struct error *err)
{
    const struct path_change *changes = job->set->changes.items;

    for (size_t i = 0; i < job->set->changes.count;) {
        if (map_get(&job->checkouts_by_path, changes[i].path) && !path_has_changed(&changes[i]))
            i = changes[i].end;
        else if (job->selection->marks[i++] == SELECTED_ITSELF)
            return refuse(&changes[i - 1], "it lies in no git checkout", err);
    }
    return true;
}

bool apply_to_branch(const struct change_set *set, const struct selection *selection,
                     const char *branch, struct error *err)
{
    const char *extensions[] = {"worktreeconfig", "partialclone"};
    struct branch_job job = {set->arena, set, selection,
                             .name = arena_printf(set->arena, "refs/heads/%s", branch)};
    int is_valid = 0;

    LIST_EACH (noted, &set->summary.checkouts)
        list_push(job.arena, &job.checkouts)->noted = noted;
    LIST_EACH (checkout, &job.checkouts)
        map_put(job.arena, &job.checkouts_by_path, checkout->noted->path, checkout);
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, COUNT_OF(extensions));
    git_branch_name_is_valid(&is_valid, branch);

    bool is_done = (is_valid || error_set(err, ERROR_USAGE, "\"%s\" can't name a branch",
                                          text_printable(branch).s)) &&
                   check_within_checkouts(&job, err) && commit_all(&job, err);
    if (is_done && job.uncommitted.count > 0)
        message_note("the branch starts with a commit of your own uncommitted edits to %s%s",
                     text_printable(job.uncommitted.items[0]).s,
                     job.uncommitted.count > 1 ? " and other files" : "");
    LIST_EACH (checkout, &job.checkouts)
        git_repository_free(checkout->repository);
    git_libgit2_shutdown();
    return is_done;
}
