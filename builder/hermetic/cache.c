/* The build cache: finding an entry, or making it under a lock. */
#include "builder/hermetic/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/store/checksum.h"

/* Past this many files, one sync of the whole file system is quicker than one for each. */
#define SYNC_EACH_MAX 32

DEFINE_CLEANUP(FTS *, fts_close)

/* False if there are too many files, or if one can't be synced. */
static bool sync_each(const char *folder)
{
    char *const start[] = {(char *)folder, NULL};
    CLEANUP(auto_fts_close) FTS *walk = fts_open(start, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    for (unsigned count = 0; walk && count < SYNC_EACH_MAX; count++) {
        errno = 0;
        const FTSENT *entry = fts_read(walk);
        if (!entry)
            return errno == 0;
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_SL)
            continue;
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_DP)
            return false;
        AUTO_CLOSE int fd = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0 || fsync(fd) < 0)
            return false;
    }
    return false;
}

static bool commit(const struct cache_request *request, const struct cache_draft *draft,
                   const char *path, struct error *err)
{
    const char *out = draft->out;
    /* A step may have changed the mode, and a folder that moves must be writable. */
    AUTO_CLOSE int fd = chmod(out, 0755) < 0 ? -1 : open(out, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && !request->is_used_once && !checksum_record(out, path, draft->files, err))
        return false;
    if (fd < 0 || (!sync_each(out) && syncfs(fd) < 0) || rename(out, path) < 0)
        return error_system(err, "can't write %s", text_printable(path).s);
    return request->is_used_once || path_sync_name(path, err);
}

static bool take_turn(const char *lock_path, const char *title, int *lock_out, struct error *err)
{
    if (file_lock(lock_path, LOCK_EX | LOCK_NB, lock_out, err))
        return true;
    if (err->system_errno != EWOULDBLOCK)
        return false;
    message_note("waiting for another build, which is %s", title);
    return file_lock(lock_path, LOCK_EX, lock_out, err);
}

static bool make_entry(struct arena *arena, const struct cache_request *request,
                       struct cache_entry *entry, struct error *err)
{
    const char *path = entry->path;
    struct cache_draft draft = {
        .work = arena_printf(arena, "%s.work", path),
        .out = arena_printf(arena, "%s.work/out", path),
        .log = arena_printf(arena, "%s.log", path),
        .files = tree_new(arena),
    };
    struct error leftover;

    /* A build that was killed leaves its work folder. */
    if (folder_remove(draft.work, err) && folder_make_passing(draft.work, 0700, err) &&
        request->make(request->context, &draft, err) && commit(request, &draft, path, err)) {
        entry->files = draft.files;
        unlink(draft.log);
        sweeper_remove(request->sweeper, draft.work);
        return true;
    }
    /* Not left to the sweeper: whoever gets the lock next works in the same folder. */
    if (!folder_remove(draft.work, &leftover))
        message_warning("%s", leftover.message);
    return false;
}

static bool is_sound(struct arena *arena, struct cache_entry *entry)
{
    entry->files = tree_new(arena);
    return checksum_holds(entry->path, entry->files);
}

static bool discard(const struct cache_request *request, const char *path, struct error *err)
{
    if (file_exists(path)) {
        message_note("%s does not match its checksum, and is made again", text_printable(path).s);
        sweeper_wait(request->sweeper); /* which may still be in the entry's work folder */
    }
    return folder_remove(path, err);
}

bool cache_obtain(struct arena *arena, const struct cache_request *request,
                  struct cache_entry *entry_out, struct error *err)
{
    const char *path = arena_printf(arena, "%s/%s-%s", request->folder, request->name,
                                    digest_hex(&request->key).s);
    const char *lock_path = arena_printf(arena, "%s.lock", path);
    AUTO_CLOSE int lock = -1;

    entry_out->path = path;
    if (!is_sound(arena, entry_out)) {
        if (!folder_make(request->folder, 0700, err) ||
            !take_turn(lock_path, request->title, &lock, err))
            return false;
        if (!is_sound(arena, entry_out) &&
            (!discard(request, path, err) || !make_entry(arena, request, entry_out, err)))
            return false;
        /* Safe only now: whoever gets this lock, or a new one, next finds the entry. */
        unlink(lock_path);
    }
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}
