/* Live runs' folders: making, finding, removing, and sweeping what a dead launcher left. */
#include "launch/run/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/confine/cgroup.h"
#include "launch/disks/change_store.h"
#include "verify/plan.h"

/* Beside the folder of runs: an empty file, with a lock for each name that is in use. */
#define NAME_LOCKS "../names.lock"

/* Each try past the first means that a sweep took the new folder before it was locked. */
#define TRIES_MAX 16

const char *run_label_name(const char *label)
{
    const char *dot = strchr(label, '.');
    return dot ? dot + 1 : label;
}

bool run_label_matches(const char *label, const char *run)
{
    return text_equal(label, run) || text_equal(run_label_name(label), run) ||
           (strlen(run) == strcspn(label, ".") && text_starts_with(label, run));
}

/* A link goes after its cgroup, so that a kill leaves nothing that a sweep can't find. */
static bool remove_run(const char *path, bool awaits_record, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names;

    if (!folder_list(&arena, path, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names) {
        const char *file = path_join(&arena, path, *name);
        if (text_starts_with(*name, CGROUP_LINK_PREFIX) && !cgroup_remove(file, err))
            return false;
        if (!folder_remove(file, err))
            return false;
    }
    return awaits_record || rmdir(path) == 0 || errno == ENOENT ||
           error_system(err, "can't remove %s", text_printable(path).s);
}

void run_folder_remove(struct run_folder *run)
{
    struct error err;

    if (!run->path)
        return;
    if (!remove_run(run->path, run->awaits_record, &err))
        message_warning("%s", err.message);
    fd_close(&run->name_lock);
    fd_close(&run->fd);
    run->path = NULL;
}

static bool lock_folder(const char *path, int operation, int *fd_out, struct error *err)
{
    *fd_out = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (*fd_out >= 0 && flock(*fd_out, operation | LOCK_NB) == 0) ||
           error_system(err, "can't lock %s", text_printable(path).s);
}

/* Looks at the run WANTED, unless that is NULL, and at MOST others from a random place on. */
static bool sweep(struct arena *arena, const char *wanted, size_t most, const char **runs_out,
                  struct strings *live_out, struct error *err)
{
    struct strings labels;

    *live_out = (struct strings){0};
    if (!home_path(arena, HOME_STATE, RUN_FOLDERS, runs_out, err))
        return false;
    if (!folder_list(arena, *runs_out, &labels, err))
        return err->system_errno == ENOENT;

    size_t place = labels.count > most ? randombytes_uniform((uint32_t)labels.count) : 0;
    LIST_EACH (label, &labels) {
        if (place++ % labels.count >= most && !(wanted && run_label_matches(*label, wanted)))
            continue;

        const char *path = path_join(arena, *runs_out, *label);
        AUTO_CLOSE int fd = -1;

        if (!lock_folder(path, LOCK_SH, &fd, err)) {
            if (err->system_errno == EWOULDBLOCK)
                *list_push(arena, live_out) = *label;
            continue;
        }
        bool is_noted = audit_note_crash(*label, err);
        bool is_for_later =
            !is_noted && (err->system_errno == ENOSPC || err->system_errno == EWOULDBLOCK);
        if (!is_noted && err->system_errno != EWOULDBLOCK)
            message_warning("can't note the crash of %s: %s", *label, err->message);
        if (!change_store_rescue(path, *label, err) || !remove_run(path, is_for_later, err))
            message_warning("can't clear up after %s: %s", *label, err->message);
    }
    return true;
}

bool run_folder_sweep(struct arena *arena, const char **runs_out, struct strings *live_out,
                      struct error *err)
{
    return sweep(arena, NULL, SIZE_MAX, runs_out, live_out, err);
}

bool run_folder_find(struct arena *arena, const char *run, const char **path_out, struct error *err)
{
    const char *runs = NULL;
    struct strings live;

    if (!sweep(arena, run, RUN_FOLDER_SAMPLE, &runs, &live, err))
        return false;
    LIST_EACH (label, &live) {
        *path_out = path_join(arena, runs, *label);
        if (run_label_matches(*label, run))
            return true;
    }
    return error_set(err, ERROR_MISSING, "no run is called \"%s\"", text_printable(run).s) ||
           error_help(err, "`hutch ps` lists the runs");
}

static const char *new_id(struct arena *arena)
{
    char moment[sizeof "20260102-150405"];
    time_t now = time(NULL);
    struct tm parts;

    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", gmtime_r(&now, &parts));
    return arena_printf(arena, "%s-%08x", moment, randombytes_random());
}

static bool claim_name(struct arena *arena, const char *runs, const struct strings *live,
                       const char *name, int *lock_out, struct error *err)
{
    struct digest key = digest_of(bytes_of_text(name));
    struct cursor place = cursor_over((struct bytes){(const char *)key.bytes, sizeof key.bytes});
    struct flock lock = {F_WRLCK, .l_start = (off_t)cursor_little_endian(&place, 7), .l_len = 1};

    *lock_out = open(path_join(arena, runs, NAME_LOCKS), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*lock_out < 0)
        return error_system(err, "can't write beside %s", text_printable(runs).s);

    bool is_free = fcntl(*lock_out, F_OFD_SETLK, &lock) == 0;
    LIST_EACH (label, live)
        is_free &= !run_label_matches(*label, name);
    return is_free || error_set(err, ERROR_USAGE, "a run called \"%s\" is running already", name) ||
           error_help(err, "pick another --name, or end it with `hutch stop %s`", name);
}

bool run_folder_create(struct arena *arena, const char *name, struct run_folder *run,
                       struct error *err)
{
    AUTO_CLOSE int name_lock = -1;
    const char *runs = NULL;
    struct strings live;
    struct stat status;

    if (name && !plan_name_is_valid(name))
        return error_set(err, ERROR_USAGE, "\"%s\" can't name a run", text_printable(name).s) ||
               error_help(err,
                          "use up to 64 letters, digits, \".\", \"_\" and \"-\", with a letter "
                          "or digit first");
    if (!sweep(arena, name, RUN_FOLDER_SAMPLE, &runs, &live, err) ||
        !folder_make(runs, 0700, err) ||
        (name && !claim_name(arena, runs, &live, name, &name_lock, err)))
        return false;
    for (unsigned tries = 0; tries < TRIES_MAX; tries++) {
        const char *id = new_id(arena);
        const char *label = name ? arena_printf(arena, "%s.%s", id, name) : id;
        const char *path = path_join(arena, runs, label);
        AUTO_CLOSE int fd = -1;

        if (mkdir(path, 0700) < 0)
            return error_system(err, "can't make the folder %s", text_printable(path).s);
        if (!lock_folder(path, LOCK_EX, &fd, err) || stat(path, &status) < 0)
            continue;
        *run = (struct run_folder){id,
                                   name ? name : id,
                                   label,
                                   path,
                                   take_fd(&fd),
                                   take_fd(&name_lock),
                                   clock_milliseconds(),
                                   false};
        return true;
    }
    return error_set(err, ERROR_FAILED, "can't lock a folder in %s", text_printable(runs).s);
}
