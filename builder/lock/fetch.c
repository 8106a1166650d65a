/* Making sure that what a lock names is in the store. */
#include "builder/lock/fetch.h"

#include <sys/stat.h>
#include <time.h>

#include "base/folder.h"
#include "base/message.h"
#include "builder/debian/archive.h"
#include "builder/debian/index.h"
#include "builder/inputs/pin.h"

/* Behind a firewall each try takes a minute, which no build in a row of edits should pay. */
#define KEEP_AGAIN_SECONDS 3600

/* An empty file whose date is that of the last failure; NULL if the store has everything. */
static const char *failure_mark(struct arena *arena, const struct store *store,
                                const struct lock *lock)
{
    struct hasher hasher = hasher_start();
    const char *folder = NULL;
    bool is_whole = true;
    struct error ignored;

    LIST_EACH (suite, &lock->suites) {
        is_whole &=
            store_has(store, &suite->release.digest) && store_has(store, &suite->index.digest);
        hasher_add(&hasher, &suite->release.digest, sizeof(struct digest));
    }
    if (is_whole || !home_folder(arena, HOME_CACHE, DEBIAN_CACHE, &folder, &ignored))
        return NULL;

    struct digest key = hasher_finish(&hasher);
    return arena_printf(arena, "%s/unavailable-%s", folder, digest_hex(&key).s);
}

void lock_keep_indexes(const struct store *store, const struct lock *lock)
{
    AUTO_ARENA struct arena arena = {0};
    const char *mark = store->is_offline ? NULL : failure_mark(&arena, store, lock);
    struct stat status;
    struct error err;

    if (!mark || (stat(mark, &status) == 0 && time(NULL) >= status.st_mtime &&
                  time(NULL) < status.st_mtime + KEEP_AGAIN_SECONDS))
        return;
    /* The indexes come first, since a mirror has them for longer. */
    if (debian_fetch_indexes(store, lock, &err) && debian_fetch_releases(store, lock, &err))
        return;
    message_warning("the signed indexes that the lock pins can't be had, so this image's sources "
                    "can't be exported or pushed from here: %s",
                    err.message);
    if (!file_write(mark, bytes_of_text(""), 0600, DRAFT_REPLACE, &err))
        message_warning("%s", err.message);
}

static bool is_among(const struct map *files, const struct digest *digest)
{
    return map_get(files, digest_hex(digest).s);
}

bool lock_fetch_files(const struct store *store, const struct lock *lock,
                      const struct lock_files *files, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock releases = {0}, indexes = {0}, packages = {.suites = lock->suites};
    struct map wanted = {0};

    LIST_EACH (file, files)
        map_put(&arena, &wanted, arena_text(&arena, digest_hex(&file->digest).s), file);
    LIST_EACH (suite, &lock->suites) {
        if (is_among(&wanted, &suite->release.digest))
            *list_push(&arena, &releases.suites) = *suite;
        if (is_among(&wanted, &suite->index.digest))
            *list_push(&arena, &indexes.suites) = *suite;
    }
    LIST_EACH (package, &lock->packages)
        if (is_among(&wanted, &(*package)->digest))
            *list_push(&arena, &packages.packages) = *package;
    if (!debian_fetch_releases(store, &releases, err) ||
        !debian_fetch_indexes(store, &indexes, err) ||
        !debian_fetch_packages(store, &packages, NULL, err))
        return false;
    LIST_EACH (input, &lock->inputs)
        LIST_EACH (file, &input->files)
            if (is_among(&wanted, &file->digest) && !store_has(store, &file->digest) &&
                !input_fetch(&(struct input_job){.arena = &arena, .store = store}, input, err))
                return false;
    return true;
}
