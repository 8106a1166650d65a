/* Content by digest, in one folder. */
#include "builder/store/store.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/units.h"

#define FOLDER_MODE 0700

/* Cleaning takes seconds, so a gc that takes this long is taken to be suspended. */
#define GC_PATIENCE_MS (UINT64_C(5) * 60 * 1000)
#define GC_POLL_US 50000
#define CONTENT_MODE 0644

bool store_open_at(struct arena *arena, const char *folder, struct store *store_out,
                   struct error *err)
{
    *store_out = (struct store){
        .folder = path_join(arena, folder, "sha256"),
        .partial = path_join(arena, folder, "partial"),
    };
    return folder_make(store_out->folder, FOLDER_MODE, err) &&
           folder_make(store_out->partial, FOLDER_MODE, err);
}

static bool wait_for_gc(const char *path, int *lock_out, struct error *err)
{
    uint64_t deadline = clock_milliseconds() + GC_PATIENCE_MS;

    for (unsigned tries = 0; !file_lock(path, LOCK_SH | LOCK_NB, lock_out, err); tries++) {
        if (err->system_errno != EWOULDBLOCK)
            return false;
        if (tries == 0)
            message_note("waiting for `hutch gc`, which is cleaning the cache");
        if (clock_milliseconds() >= deadline)
            return error_set(err, ERROR_FAILED, "`hutch gc` has held the cache for %s",
                             units_duration(GC_PATIENCE_MS).s) ||
                   error_help(err, "if it is suspended, let it go on or end it; then try again");
        usleep(GC_POLL_US);
    }
    return true;
}

bool store_open(struct arena *arena, struct store *store_out, struct error *err)
{
    static int use_lock = -1;
    const char *folder = NULL, *lock = NULL;

    return home_folder(arena, HOME_CACHE, "store", &folder, err) &&
           home_path(arena, HOME_CACHE, STORE_USE_LOCK, &lock, err) &&
           (use_lock >= 0 || wait_for_gc(lock, &use_lock, err)) &&
           store_open_at(arena, folder, store_out, err);
}

const char *store_path(struct arena *arena, const struct store *store, const struct digest *digest)
{
    return path_join(arena, store->folder, digest_hex(digest).s);
}

bool store_has(const struct store *store, const struct digest *digest)
{
    AUTO_ARENA struct arena arena = {0};

    return file_exists(store_path(&arena, store, digest));
}

bool store_size(const struct store *store, const struct digest *digest, uint64_t *size_out)
{
    AUTO_ARENA struct arena arena = {0};
    struct stat status;

    if (stat(store_path(&arena, store, digest), &status) < 0)
        return false;
    *size_out = (uint64_t)status.st_size;
    return true;
}

bool store_open_file(const struct store *store, const struct digest *digest, int *fd_out,
                     struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    const char *path = store_path(&arena, store, digest);
    struct digest found;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err))
        return err->system_errno == ENOENT &&
               error_set(err, ERROR_MISSING, "%s is not in the store", digest_text(digest).s);
    if (!digest_fd(fd, &found, err))
        return error_wrap(err, "%s", path);
    if (!digest_equal(&found, digest)) {
        unlink(path);
        error_set(err, ERROR_INVALID, "the store's copy of %s was damaged, and has been removed",
                  digest_text(digest).s);
        return error_help(err, "run the command again to fetch it anew");
    }
    *fd_out = take_fd(&fd);
    return true;
}

bool store_check(const struct store *store, const struct digest *digest, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    return store_open_file(store, digest, &fd, err);
}

bool store_read(struct arena *arena, const struct store *store, const struct digest *digest,
                uint64_t limit, struct bytes *out, struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};
    AUTO_CLOSE int fd = -1;

    if (!store_open_file(store, digest, &fd, err))
        return false;
    if (!fd_read_all(fd, limit, &content, err))
        return error_wrap(err, "%s", digest_text(digest).s);
    *out = (struct bytes){arena_copy(arena, content.data, content.size), content.size};
    return true;
}

bool store_begin(const struct store *store, struct draft *draft, struct error *err)
{
    return draft_open(draft, store->partial, CONTENT_MODE, err);
}

bool store_commit(const struct store *store, struct draft *draft, struct digest *digest_out,
                  uint64_t *size_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    off_t size = lseek(draft->fd, 0, SEEK_END);

    if (size < 0)
        return error_system(err, "can't write in %s", store->partial);
    *size_out = (uint64_t)size;
    return digest_fd(draft->fd, digest_out, err) &&
           draft_commit(draft, store_path(&arena, store, digest_out), DRAFT_REPLACE, err);
}

bool store_put(const struct store *store, struct bytes content, struct digest *digest_out,
               struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    uint64_t size = 0;

    *digest_out = digest_of(content);
    if (store_check(store, digest_out, err))
        return true;
    if (!store_begin(store, &draft, err))
        return false;
    if (!fd_write(draft.fd, content.data, content.size, err))
        return error_wrap(err, "%s", store->partial);
    return store_commit(store, &draft, digest_out, &size, err);
}

bool store_put_file(const struct store *store, const char *path, struct digest *digest_out,
                    uint64_t *size_out, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    AUTO_CLOSE int fd = -1;

    if (!file_open(path, &fd, size_out, err) || !store_begin(store, &draft, err))
        return false;
    if (!fd_copy(fd, 0, *size_out, draft.fd, err))
        return error_wrap(err, "copying %s to %s", path, store->partial);
    return store_commit(store, &draft, digest_out, size_out, err);
}
