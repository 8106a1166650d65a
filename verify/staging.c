/* Replacing a folder in one step, with writers of the same path taking turns. */
#include "verify/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

/* A try fails only when another writer has just finished, so this is a number of writers. */
#define LOCK_TRIES_MAX 10000

static bool resolve(struct arena *arena, const char *path, const char **target_out,
                    struct error *err)
{
    const char *parent = path_parent(arena, path);
    char *name = arena_text(arena, path);
    char real[PATH_MAX];

    if (realpath(path, real)) {
        *target_out = arena_text(arena, real);
        return true;
    }
    if (!folder_make(parent, 0777, err))
        return false;
    if (!realpath(parent, real))
        return error_system(err, "can't open %s", text_printable(parent).s);
    while (text_ends_with(name, "/"))
        name[strlen(name) - 1] = '\0';
    *target_out = path_join(arena, real, basename(name));
    return true;
}

static const char *lock_path(struct staging *staging)
{
    return path_join(&staging->arena, staging->place, "lock");
}

/* Whoever finishes removes the lock's file, so a lock on a file that has lost its name is none. */
static bool take_turn(struct staging *staging, struct error *err)
{
    for (unsigned tries = 0; tries < LOCK_TRIES_MAX; tries++) {
        AUTO_CLOSE int lock = -1;
        struct stat held;
        struct stat named;

        if (mkdir(staging->place, 0700) < 0 && errno != EEXIST)
            return error_system(err, "can't write beside %s", text_printable(staging->target).s);
        if (lstat(staging->place, &named) == 0 &&
            (!S_ISDIR(named.st_mode) || named.st_uid != geteuid()))
            return error_set(err, ERROR_FAILED, "%s is in the way, and is not a folder of yours",
                             text_printable(staging->place).s);
        if (!file_lock(lock_path(staging), LOCK_EX, &lock, err) && err->kind != ERROR_MISSING)
            return false;
        if (lock >= 0 && fstat(lock, &held) == 0 && stat(lock_path(staging), &named) == 0 &&
            held.st_ino == named.st_ino) {
            staging->lock = take_fd(&lock);
            return true;
        }
    }
    return error_set(err, ERROR_FAILED, "too many others are writing %s",
                     text_printable(staging->target).s);
}

bool staging_begin(const char *path, struct staging *staging, struct error *err)
{
    struct arena *arena = &staging->arena;

    if (!resolve(arena, path, &staging->target, err))
        return false;
    /* The target's own name may be too long to take a prefix. */
    struct digest name = digest_of(bytes_of_text(basename(staging->target)));
    staging->place = arena_printf(arena, "%s/.hutch-%.16s", path_parent(arena, staging->target),
                                  digest_hex(&name).s);
    if (!take_turn(staging, err)) {
        rmdir(staging->place); /* which is not empty if another writer has it */
        return false;
    }
    staging->folder = path_join(arena, staging->place, "new");
    return folder_remove(staging->folder, err) && folder_make_passing(staging->folder, 0777, err);
}

/* For file systems that can't exchange, such as NFS. The target is absent for a moment. */
static bool replace_in_two_steps(struct staging *staging, struct error *err)
{
    const char *old = path_join(&staging->arena, staging->place, "old");

    if (!folder_remove(old, err) || rename(staging->target, old) < 0)
        return false;
    if (rename(staging->folder, staging->target) == 0)
        return rename(old, staging->folder) == 0;
    int cause = errno;
    (void)rename(old, staging->target);
    errno = cause;
    return false;
}

bool staging_commit(struct staging *staging, struct error *err)
{
    if (!folder_sync(staging->folder, err))
        return false;
    bool is_placed = rename(staging->folder, staging->target) == 0;
    if (!is_placed && (errno == ENOTEMPTY || errno == EEXIST))
        is_placed =
            renameat2(AT_FDCWD, staging->folder, AT_FDCWD, staging->target, RENAME_EXCHANGE) == 0 ||
            (errno == EINVAL && replace_in_two_steps(staging, err));
    if (!is_placed)
        return error_system(err, "can't write %s", text_printable(staging->target).s);
    return path_sync_name(staging->target, err);
}

void staging_end(struct staging *staging)
{
    struct error ignored;

    if (staging->folder) {
        /* What stays is cleared away by the next writer. */
        if (folder_remove(staging->folder, &ignored) && unlink(lock_path(staging)) == 0)
            rmdir(staging->place);
        fd_close(&staging->lock);
    }
    arena_free(&staging->arena);
    *staging = (struct staging){0};
}
