/* Parts a run from its caller. */
#include "launch/run/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/run/run.h"

/* How long a run that has ended waits for `hutch wait`. */
#define KEPT_SECONDS (7 * 24 * 3600)

/* Of what was said before the application started. It fits in a pipe, so nobody waits. */
#define SAID_MAX (32 * KIB)

static void sweep(struct arena *arena, const char *top)
{
    struct strings labels = {0};
    struct error err;

    if (!folder_list(arena, top, &labels, &err))
        return;

    size_t first = arc4random_uniform((uint32_t)labels.count);
    for (size_t i = 0; i < SMALLER(labels.count, RUN_FOLDER_SAMPLE); i++) {
        const char *path = path_join(arena, top, labels.items[(first + i) % labels.count]);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct stat status;

        if (fstat(fd, &status) == 0 && status.st_mtime < time(NULL) - KEPT_SECONDS &&
            flock(fd, LOCK_SH | LOCK_NB) == 0 && !folder_remove(path, &err))
            message_warning("%s", err.message);
    }
}

static bool take_stream(int folder, const char *name, int stream)
{
    AUTO_CLOSE int fd = openat(folder, name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    return fd >= 0 && dup2(fd, stream) == stream;
}

static bool leave_caller(int folder, struct error *err)
{
    AUTO_CLOSE int status = openat(folder, DETACHED_STATUS, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    return (status >= 0 && setsid() > 0 && take_stream(folder, DETACHED_STDOUT, STDOUT_FILENO) &&
            take_stream(folder, DETACHED_STDERR, STDERR_FILENO)) ||
           error_system(err, "can't detach the run");
}

bool detach_leave_stdin(const struct detached *detached, struct error *err)
{
    return !detached->path || take_stream(AT_FDCWD, "/dev/null", STDIN_FILENO) ||
           error_system(err, "can't detach the run");
}

/* The supervisor sends a line with the id, and then what it has said; or nothing, if it fails. */
bool detach_await(struct arena *arena, const struct detaching *detaching,
                  struct detach_outcome *outcome, struct error *err)
{
    AUTO_CLOSE int pipe = detaching->pipe;
    AUTO_BUFFER struct buffer heard = {0};
    struct bytes said = {0};

    *outcome = (struct detach_outcome){.said = ""};
    if (!fd_read_all(pipe, 2 * SAID_MAX, &heard, err))
        return false;
    if (heard.size > 0) {
        size_t length = strcspn(heard.data, "\n");

        outcome->id = arena_copy(arena, heard.data, length);
        outcome->said = arena_text(arena, heard.data + length + 1);
        return true;
    }
    if (!process_wait(detaching->pid, &outcome->status, err))
        return false;
    if (file_read(arena, path_join(arena, detaching->path, DETACHED_STDERR), UNITS_MAX, &said, err))
        outcome->said = said.data;
    return folder_remove(detaching->path, err);
}

bool detach_begin(struct arena *arena, struct detached *detached_out,
                  struct detaching *detaching_out, struct error *err)
{
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;
    const char *top = NULL;

    if (!home_folder(arena, HOME_STATE, DETACHED_FOLDER, &top, err) ||
        !process_pipe(&reader, &writer, err))
        return false;
    sweep(arena, top);

    const char *path = mkdtemp(path_join(arena, top, "starting-XXXXXX"));
    AUTO_CLOSE int folder = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    pid_t pid = folder >= 0 && flock(folder, LOCK_EX) == 0 ? fork() : -1;
    if (pid < 0)
        return error_system(err, "can't detach the run, in %s", text_printable(top).s);
    if (pid == 0) {
        *detached_out = (struct detached){path, take_fd(&folder), take_fd(&writer)};
        return leave_caller(detached_out->folder, err);
    }
    *detaching_out = (struct detaching){path, pid, take_fd(&reader)};
    return true;
}

bool detach_announce(struct detached *detached, const struct run_folder *run, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int caller = take_fd(&detached->caller);

    buffer_printf(&text, "%s\n", run->id);
    ssize_t said = pread(STDERR_FILENO, buffer_reserve(&text, SAID_MAX), SAID_MAX, 0);
    if (said > 0 && said < (ssize_t)SAID_MAX && ftruncate(STDERR_FILENO, 0) == 0)
        buffer_commit(&text, (size_t)said);
    if (rename(detached->path, path_join(&arena, path_parent(&arena, detached->path), run->label)) <
        0)
        return error_system(err, "can't keep the run's output");
    return fd_write(caller, text.data, text.size, err) || error_wrap(err, "its caller has gone");
}

/* A status says that the output beside it is whole, so that is synced first, with its names. */
void detach_conclude(const struct detached *detached, int status)
{
    AUTO_CLOSE int fd =
        detached->path ? openat(detached->folder, DETACHED_STATUS, O_WRONLY | O_CLOEXEC) : -1;
    struct error err;

    if (fd < 0)
        return;
    if (fsync(STDOUT_FILENO) < 0 || fsync(STDERR_FILENO) < 0 || fsync(detached->folder) < 0) {
        message_warning("some of this run's output could not be written: %s", strerror(errno));
        status = RUN_STATUS_FAILED;
    }
    if (dprintf(fd, "%d", status) > 0)
        futimens(detached->folder, NULL);
    if (fsync(fd) < 0 || !path_sync_name(detached->path, &err))
        message_warning("a power cut could take this run's status and output");
}
