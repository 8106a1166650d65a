/*
 * Applies changes to a folder in three passes: it examines every path, writes all that is new under
 * passing names, and only then renames and removes. A new folder is filled before it gets its name,
 * so the last pass needs next to no space. No path is followed through a link.
 */
#include "workspace/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/disks/reserved.h"

/* Syncing a whole file system also waits for what others have written, so a few files go singly. */
#define SINGLE_SYNCS_MAX 32

#define CONFLICTS_NAMED_MAX 20

struct found_path {
    mode_t mode; /* 0 if nothing is there */
    ino_t inode;
    uid_t owner;
    gid_t group;
    struct timespec changed;
    bool is_due;    /* it is selected, and not yet as the run left it */
    bool is_staged; /* under its passing name */
};

struct folder_job {
    const struct change_set *set;
    const struct selection *selection;
    int folder;
    struct found_path *found; /* by position in the set */
    size_t conflicts;
    bool syncs_singly;
};

bool apply_check_places(struct change_set *set, int folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *top = reserved_resolve(&arena, set->summary.folder);
    struct reserved_places own;

    if (!reserved_find_own(&arena, &own, err))
        return false;
    LIST_EACH (place, &own) {
        if (!path_is_within(place->path, top) &&
            (place->kind == RESERVED_STEP || !path_is_within(top, place->path)))
            continue;
        for (size_t i = 1; i < set->changes.count; i = change_next(set, i)) {
            AUTO_ARENA struct arena scratch = {0};
            struct path_change *change = &set->changes.items[i];
            const char *path = path_join(&scratch, top, change->path);

            if ((place->kind != RESERVED_STEP && path_is_within(path, place->path)) ||
                (path_is_within(place->path, path) &&
                 (change->sides[SIDE_BEFORE].kind == PATH_LINK ||
                  path_is_file_or_link(&change->sides[SIDE_AFTER]))))
                change->refusal = RESERVED_OWN " don't come from a guest";
        }
    }
    change_set_check_repositories(set, folder);
    return true;
}

static int open_folder(int parent, const char *path)
{
    struct open_how how = {O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0,
                           RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};

    return (int)syscall(SYS_openat2, parent, *path ? path : ".", &how, sizeof how);
}

static int open_parent(const struct folder_job *job, size_t position)
{
    const struct path_change *changes = job->set->changes.items;

    return open_folder(job->folder, changes[changes[position].parent].path);
}

static bool fail_at(const struct path_change *change, const char *verb, struct error *err)
{
    return error_system(err, "can't %s %s", verb, text_printable(change->path).s);
}

static bool has_content(int parent, const char *name, struct bytes content)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char chunk[64 * KIB];
    struct error ignored;

    for (size_t at = 0; at < content.size; at += sizeof chunk) {
        size_t size = SMALLER(content.size - at, sizeof chunk);

        if (!fd_read_at(fd, chunk, size, at, &ignored) ||
            memcmp(chunk, content.data + at, size) != 0)
            return false;
    }
    return true;
}

static bool is_in_state(int parent, const char *name, const struct stat *status,
                        const struct path_state *state)
{
    char target[PATH_MAX];

    if (!path_is_file_or_link(state))
        return state->kind == PATH_FOLDER ? S_ISDIR(status->st_mode) : status->st_mode == 0;
    if (state->kind == PATH_LINK)
        return S_ISLNK(status->st_mode) &&
               readlinkat(parent, name, target, sizeof target) == (ssize_t)state->content.size &&
               memcmp(target, state->content.data, state->content.size) == 0;
    return S_ISREG(status->st_mode) && (uint64_t)status->st_size == state->content.size &&
           !(status->st_mode & S_IXUSR) == (state->kind == PATH_FILE) &&
           has_content(parent, name, state->content);
}

static void conflict(struct folder_job *job, const struct path_change *change, const char *what)
{
    if (job->conflicts++ == 0)
        message_note("these are not as the run found them:");
    if (job->conflicts <= CONFLICTS_NAMED_MAX)
        message_detail("%s %s", text_printable(change->path).s, what);
}

/* Nothing is in a folder that is not there. A link to one is no folder. */
static bool look(const struct folder_job *job, size_t position, int *parent_out,
                 struct stat *status_out, struct error *err)
{
    const struct path_change *change = &job->set->changes.items[position];

    *status_out = (struct stat){0};
    if (!S_ISDIR(job->found[change->parent].mode))
        return true;
    *parent_out = open_parent(job, position);
    return (*parent_out >= 0 &&
            (fstatat(*parent_out, change_name(change), status_out, AT_SYMLINK_NOFOLLOW) == 0 ||
             errno == ENOENT)) ||
           fail_at(change, "examine", err);
}

static bool examine(struct folder_job *job, size_t position, struct error *err)
{
    const struct path_change *change = &job->set->changes.items[position];
    const struct path_state *before = &change->sides[SIDE_BEFORE],
                            *after = &change->sides[SIDE_AFTER];
    struct found_path *found = &job->found[position], *above = &job->found[change->parent];
    AUTO_CLOSE int parent = -1;
    struct stat status;

    if (!look(job, position, &parent, &status, err))
        return false;
    *found = (struct found_path){status.st_mode, status.st_ino, status.st_uid, status.st_gid,
                                 .changed = status.st_ctim};
    found->is_due = job->selection->marks[position] == SELECTED_ITSELF &&
                    !is_in_state(parent, change_name(change), &status, after);

    /* A folder and a file change places in two steps. */
    bool is_halfway =
        status.st_mode == 0 && (before->kind == PATH_FOLDER || after->kind == PATH_FOLDER);
    if (!found->is_due)
        return true;
    if (!is_halfway && !is_in_state(parent, change_name(change), &status, before))
        conflict(job, change,
                 before->kind == PATH_ABSENT ? "is in the way"
                                             : (status.st_mode ? "has changed" : "is gone"));
    else if (after->kind != PATH_ABSENT && !S_ISDIR(above->mode) && !above->is_due)
        conflict(job, change, "has lost its folder");
    return true;
}

/* A folder that is only deleted may stay, for the files in it that the guest never had. */
static bool check_emptied(struct folder_job *job, size_t position, struct error *err)
{
    const struct path_change *changes = job->set->changes.items;

    for (size_t i = position; i < changes[position].end; i++) {
        AUTO_ARENA struct arena arena = {0};
        struct strings names;

        if (!S_ISDIR(job->found[i].mode))
            continue;

        AUTO_CLOSE int fd = open_folder(job->folder, changes[i].path);
        if (fd < 0 || !folder_list_at(&arena, fd, ".", &names))
            return fail_at(&changes[i], "list", err);
        for (size_t inner = i + 1; inner < changes[i].end; inner = changes[inner].end)
            names.count -= job->found[inner].is_due;
        if (names.count > 0)
            conflict(job, &changes[i],
                     "must make way for a file, and holds files that the guest did not have");
    }
    return true;
}

/* Where case is ignored, the new name seems to be there already, and the deletion would take it. */
static bool check_not_respelled(const struct folder_job *job, size_t position, struct error *err)
{
    const struct path_change *changes = job->set->changes.items;
    const struct path_change *twin = change_respelled(job->set, &changes[position]);

    return !twin || job->found[twin - changes].inode != job->found[position].inode ||
           error_set(err, ERROR_UNTRUSTED,
                     "nothing was applied, since this file system takes %s for %s",
                     text_printable(twin->path).s, text_printable(changes[position].path).s) ||
           error_help(err, "use --branch, and let git rename it");
}

static bool examine_all(struct folder_job *job, struct error *err)
{
    const struct path_change *changes = job->set->changes.items;

    for (size_t i = 1; i < job->set->changes.count; i++)
        if (job->selection->marks[i] && !examine(job, i, err))
            return false;
    for (size_t i = 1; i < job->set->changes.count; i++)
        if (job->found[i].is_due && S_ISDIR(job->found[i].mode) &&
            changes[i].sides[SIDE_BEFORE].kind == PATH_FOLDER &&
            path_is_file_or_link(&changes[i].sides[SIDE_AFTER]) && !check_emptied(job, i, err))
            return false;
    for (size_t i = 1; i < job->set->changes.count; i++)
        if (job->found[i].mode && changes[i].sides[SIDE_AFTER].kind == PATH_ABSENT &&
            !check_not_respelled(job, i, err))
            return false;
    return job->conflicts == 0 ||
           error_set(err, ERROR_UNTRUSTED,
                     "nothing was applied, since %zu of the paths in %s changed meanwhile",
                     job->conflicts, text_printable(job->set->summary.folder).s) ||
           error_help(err, "name the other paths; or use --branch, and let git merge");
}

/* A second try finds the same names, and no guest can know the digest of its own report. */
struct passing_name {
    char s[64];
};

static struct passing_name passing_name(const struct folder_job *job, size_t position)
{
    struct passing_name name;

    snprintf(name.s, sizeof name.s, ".hutch-%.16s-%zu", digest_hex(&job->set->summary.digest).s,
             position);
    return name;
}

static bool remove_staged(const struct folder_job *job, size_t position, int parent,
                          struct error *err)
{
    char path[128];

    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", parent, passing_name(job, position).s);
    return folder_remove(path, err);
}

/* A file that is replaced keeps its permissions, and its owners where the user may give them. */
static bool write_file(const struct folder_job *job, size_t position, int parent, const char *name,
                       struct error *err)
{
    const struct path_change *change = &job->set->changes.items[position];
    const struct path_state *after = &change->sides[SIDE_AFTER];
    const struct found_path *found = &job->found[position];
    mode_t old = found->mode, mode = old & 0777;
    bool runs = after->kind == PATH_EXECUTABLE;

    if (runs != ((old & S_IXUSR) != 0))
        mode = runs ? mode | S_IXUSR | (mode & 0444) >> 2 : mode & 0666;

    AUTO_CLOSE int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               S_ISREG(old) ? mode : (runs ? 0777 : 0666));
    if (fd < 0 || (S_ISREG(old) && ((fchown(fd, found->owner, found->group) < 0 && errno != EPERM &&
                                     errno != EINVAL) ||
                                    fchmod(fd, mode) < 0)))
        return fail_at(change, "write", err);
    if (!fd_write(fd, after->content.data, after->content.size, err))
        return error_wrap(err, "%s", text_printable(change->path).s);
    return !job->syncs_singly || fsync(fd) == 0 || fail_at(change, "write", err);
}

/* Makes what is at POSITION, and all that is due in it, as NAME. */
static bool create(struct folder_job *job, size_t position, int parent, const char *name,
                   struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct path_change *changes = job->set->changes.items;
    const struct path_state *after = &changes[position].sides[SIDE_AFTER];

    if (after->kind == PATH_LINK)
        return symlinkat(arena_copy(&arena, after->content.data, after->content.size), parent,
                         name) == 0 ||
               fail_at(&changes[position], "make the link", err);
    if (after->kind != PATH_FOLDER)
        return write_file(job, position, parent, name, err);

    AUTO_CLOSE int folder = mkdirat(parent, name, 0777) < 0 ? -1 : open_folder(parent, name);
    if (folder < 0)
        return fail_at(&changes[position], "make the folder", err);
    for (size_t i = position + 1; i < changes[position].end; i = changes[i].end) {
        if (job->found[i].is_due && !create(job, i, folder, change_name(&changes[i]), err))
            return false;
        job->found[i].is_due = false;
    }
    return !job->syncs_singly || fsync(folder) == 0 || fail_at(&changes[position], "write", err);
}

static bool sync_all(const struct folder_job *job, struct error *err)
{
    return job->syncs_singly || syncfs(job->folder) == 0 ||
           error_system(err, "can't write in %s", text_printable(job->set->summary.folder).s);
}

static bool stage_all(struct folder_job *job, struct error *err)
{
    for (size_t i = 1; i < job->set->changes.count; i++) {
        const struct path_change *change = &job->set->changes.items[i];

        if (!job->found[i].is_due || change->sides[SIDE_AFTER].kind == PATH_ABSENT)
            continue;

        AUTO_CLOSE int parent = open_parent(job, i);
        if (parent < 0)
            return fail_at(change, "reach", err);
        job->found[i].is_staged = true;
        if (!remove_staged(job, i, parent, err) ||
            !create(job, i, parent, passing_name(job, i).s, err))
            return false;
    }
    return sync_all(job, err);
}

/* Writing may have taken long, and the user may be at work in the same folder. */
static bool examine_again(const struct folder_job *job, struct error *err)
{
    for (size_t i = 1; i < job->set->changes.count; i++) {
        const struct path_change *change = &job->set->changes.items[i];
        const struct found_path *found = &job->found[i];
        AUTO_CLOSE int parent = -1;
        struct stat status;

        if (!found->is_due)
            continue;
        if (!look(job, i, &parent, &status, err))
            return false;
        if (status.st_ino != found->inode ||
            (!S_ISDIR(found->mode) &&
             memcmp(&status.st_ctim, &found->changed, sizeof found->changed) != 0))
            return error_set(err, ERROR_UNTRUSTED, "nothing was applied, since %s has just changed",
                             text_printable(change->path).s);
    }
    return true;
}

static bool commit(struct folder_job *job, size_t position, struct error *err)
{
    const struct path_change *change = &job->set->changes.items[position];
    enum path_kind after = change->sides[SIDE_AFTER].kind;
    struct found_path *found = &job->found[position];
    AUTO_CLOSE int parent = open_parent(job, position);
    bool is_folder = S_ISDIR(found->mode);

    if (parent < 0)
        return fail_at(change, "reach", err);
    if (found->mode && (is_folder || after <= PATH_FOLDER) &&
        unlinkat(parent, change_name(change), is_folder ? AT_REMOVEDIR : 0) < 0 &&
        !(after == PATH_ABSENT && (errno == ENOTEMPTY || errno == EEXIST)))
        return fail_at(change, "remove", err);
    if (found->is_staged &&
        renameat(parent, passing_name(job, position).s, parent, change_name(change)) < 0)
        return fail_at(change, "write", err);
    found->is_staged = false;
    return !job->syncs_singly || fsync(parent) == 0 || fail_at(change, "write", err);
}

/* Backwards, so that a folder has been emptied when its turn comes. */
static bool commit_all(struct folder_job *job, struct error *err)
{
    bool is_done = true;

    for (size_t i = job->set->changes.count; is_done && i-- > 1;)
        is_done = !job->found[i].is_due || commit(job, i, err);
    return (is_done && sync_all(job, err)) ||
           error_help(err,
                      "some of the changes may have been made; the same command makes the rest");
}

bool apply_to_folder(const struct change_set *set, const struct selection *selection, int folder,
                     struct error *err)
{
    struct folder_job job = {set, selection, folder,
                             arena_array(set->arena, set->changes.count, sizeof *job.found),
                             .syncs_singly = selection->count <= SINGLE_SYNCS_MAX};
    struct error left;

    job.found[0].mode = S_IFDIR;
    if (examine_all(&job, err) && stage_all(&job, err) && examine_again(&job, err) &&
        commit_all(&job, err))
        return true;
    for (size_t i = 1; i < set->changes.count; i++) {
        AUTO_CLOSE int parent = job.found[i].is_staged ? open_parent(&job, i) : -1;

        if (parent >= 0 && !remove_staged(&job, i, parent, &left))
            message_warning("%s", left.message);
    }
    return false;
}
