/* Live runs' folders: making, finding, removing, and sweeping what a dead launcher left. */
#include "launch/control/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/chore.h"
#include "verify/plan.h"

/* Symbolic links with this prefix name the run's cgroups. */
#define CGROUP_LINK "cgroup-"

/*
 * A cgroup stays busy until a killed monitor has freed its memory. After this a later sweep tries.
 */
#define BUSY_POLL_US 1000
#define BUSY_POLLS_MAX 500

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

bool run_folder_adopt_cgroup(const struct run_folder *run, unsigned slot, const char *path,
                             struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return symlinkat(path, run->fd, arena_printf(&arena, CGROUP_LINK "%u", slot)) == 0 ||
           error_system(err, "can't write in %s", text_printable(run->path).s);
}

static bool remove_cgroup(const char *link, struct error *err)
{
    char cgroup[PATH_MAX] = "";

    if (readlink(link, cgroup, sizeof cgroup - 1) < 0)
        return errno == ENOENT || error_system(err, "can't read %s", text_printable(link).s);
    for (unsigned i = 0; i < BUSY_POLLS_MAX; i++) {
        if (rmdir(cgroup) == 0 || errno != EBUSY)
            return true;
        usleep(BUSY_POLL_US);
    }
    return error_set(err, ERROR_FAILED, "the cgroup %s is still in use", text_printable(cgroup).s);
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
        if (text_starts_with(*name, CGROUP_LINK) && !remove_cgroup(file, err))
            return false;
        remove(file);
    }
    return awaits_record || rmdir(path) == 0 ||
           error_system(err, "can't remove %s", text_printable(path).s);
}

void run_folder_remove(struct run_folder *run)
{
    struct error err;

    if (!run->path)
        return;
    if (!remove_run(run->path, run->awaits_record, &err))
        message_warning("%s", err.message);
    fd_close(&run->fd);
    run->path = NULL;
}

static bool lock_folder(const char *path, int operation, int *fd_out, struct error *err)
{
    *fd_out = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (*fd_out >= 0 && TEMP_FAILURE_RETRY(flock(*fd_out, operation)) == 0) ||
           error_system(err, "can't lock %s", text_printable(path).s);
}

bool run_folder_sweep_locked(struct arena *arena, int *lock_out, const char **runs_out,
                             struct strings *live_out, struct error *err)
{
    struct strings labels;

    *live_out = (struct strings){0};
    if (!home_folder(arena, HOME_STATE, "runs", runs_out, err) ||
        !lock_folder(*runs_out, LOCK_EX, lock_out, err) ||
        !folder_list(arena, *runs_out, &labels, err))
        return false;
    LIST_EACH (label, &labels) {
        const char *path = path_join(arena, *runs_out, *label);
        AUTO_CLOSE int fd = -1;

        if (!lock_folder(path, LOCK_SH | LOCK_NB, &fd, err)) {
            if (err->system_errno == EWOULDBLOCK)
                *list_push(arena, live_out) = *label;
            continue;
        }
        bool is_noted = chore_run("crash", &(struct strings){label, 1, 1}, STDERR_FILENO, err);
        if (!is_noted)
            message_warning("can't note the crash of %s: %s", *label, err->message);
        if (!remove_run(path, !is_noted && err->system_errno == ENOSPC, err))
            message_warning("can't clear up after %s: %s", *label, err->message);
    }
    return true;
}

static const char *new_id(struct arena *arena)
{
    char moment[sizeof "20260102-150405"];
    time_t now = time(NULL);
    struct tm parts;

    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", gmtime_r(&now, &parts));
    return arena_printf(arena, "%s-%08x", moment, randombytes_random());
}

bool run_folder_create(struct arena *arena, const char *name, struct run_folder *run,
                       struct error *err)
{
    AUTO_CLOSE int lock = -1;
    const char *runs = NULL;
    struct strings live;

    if (name && !plan_name_is_valid(name))
        return error_set(err, ERROR_USAGE, "\"%s\" can't name a run", text_printable(name).s) ||
               error_help(err,
                          "use up to 64 letters, digits, \".\", \"_\" and \"-\", with a letter "
                          "or digit first");
    if (!run_folder_sweep_locked(arena, &lock, &runs, &live, err))
        return false;
    LIST_EACH (label, &live)
        if (name && run_label_matches(*label, name))
            return error_set(err, ERROR_USAGE, "a run called \"%s\" is running already", name) ||
                   error_help(err, "pick another --name, or end it with `hutch stop %s`", name);

    const char *id = new_id(arena);
    const char *label = name ? arena_printf(arena, "%s.%s", id, name) : id;
    const char *path = path_join(arena, runs, label);
    if (mkdir(path, 0700) < 0)
        return error_system(err, "can't make the folder %s", text_printable(path).s);
    *run = (struct run_folder){id, name ? name : id, label, path, -1, clock_milliseconds(), false};
    return lock_folder(path, LOCK_EX, &run->fd, err);
}
