/*
 * Unpacked copies of image archives. A shared copy is named for the archive's digest. If that place
 * is held by someone who makes no progress, or is damaged and in use, DIGEST.1 is tried, and so on.
 */
#include "builder/ship/unpacked.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "builder/store/checksum.h"
#include "builder/store/lease.h"
#include "builder/store/scratch.h"
#include "builder/tree/content.h"

/* Each place but the last needs a holder of its own, so this is a number of stalled processes. */
#define PLACES_MAX 64

/* Runs that start together share one unpacking, if it takes no longer than this. */
#define PATIENCE_MS 2000
#define POLL_US 10000

/*
 * The launcher hashes what it boots, so a copy whose files have their old stamps is not hashed here
 * as well. A failing disk changes no stamp, so they are believed for only so long.
 */
#define STAMPS_SECONDS (60 * 60)
#define STAMPS_ENDING ".stamps"

static void add_stamps(struct arena *arena, struct hasher *hasher, const char *path)
{
    struct strings names;
    struct error ignored;
    struct stat status;

    if (lstat(path, &status) < 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        uint64_t stamp = content_stamp(&status);
        hasher_add(hasher, &stamp, sizeof stamp);
    } else if (folder_list(arena, path, &names, &ignored)) {
        LIST_EACH (name, &names) {
            hasher_add_text(hasher, *name);
            add_stamps(arena, hasher, path_join(arena, path, *name));
        }
    }
}

/* Changes whenever a file in FOLDER does. */
static const char *stamps_of(struct arena *arena, const char *folder)
{
    struct hasher hasher = hasher_start();

    add_stamps(arena, &hasher, folder);
    struct digest digest = hasher_finish(&hasher);
    return arena_text(arena, digest_hex(&digest).s);
}

/* They are the target of a link beside the copy, which appears in one step. Its loss costs a hash.
 */
static bool record_stamps(struct arena *arena, const char *place, const char *stamps)
{
    const char *link = arena_printf(arena, "%s" STAMPS_ENDING, place);

    unlink(link);
    return symlink(stamps, link) == 0;
}

static bool has_stamps(struct arena *arena, const char *place, const char *stamps)
{
    const char *link = arena_printf(arena, "%s" STAMPS_ENDING, place);
    char recorded[sizeof digest_hex(NULL).s] = "";
    struct stat status;

    return lstat(link, &status) == 0 && llabs(time(NULL) - status.st_mtime) < STAMPS_SECONDS &&
           readlink(link, recorded, sizeof recorded - 1) > 0 && text_equal(recorded, stamps);
}

static bool take_if_sound(struct arena *arena, const char *place, int *lease_out)
{
    AUTO_CLOSE int lease = -1;

    if (!lease_take(place, LOCK_SH, &lease))
        return false;

    const char *stamps = stamps_of(arena, place);
    if (!has_stamps(arena, place, stamps)) {
        if (!checksum_holds(place, tree_new(arena)))
            return false;
        record_stamps(arena, place, stamps);
    }
    futimens(lease, NULL); /* gc counts its age from now */
    *lease_out = take_fd(&lease);
    return true;
}

/* Makes the folder, or takes over what a killed process left. Fails with EWOULDBLOCK if it is held.
 */
static bool begin_draft(struct unpacked *unpacked, const char *folder, const char *name,
                        struct error *err)
{
    struct arena *arena = &unpacked->arena;
    const char *draft = arena_printf(arena, "%s/.hutch-%s" CACHE_UNFINISHED, folder, name);
    uint64_t deadline = clock_milliseconds() + PATIENCE_MS;
    struct strings left;

    for (;; usleep(POLL_US)) {
        if (mkdir(draft, 0700) < 0 && errno != EEXIST)
            return error_system(err, "can't write in %s", text_printable(folder).s);
        if (lease_take(draft, LOCK_EX, &unpacked->lease))
            break;
        if (errno == ENOENT)
            errno = EWOULDBLOCK; /* its holder has just finished */
        if (errno != EWOULDBLOCK || clock_milliseconds() >= deadline)
            return error_system(err, "can't lock %s", text_printable(draft).s);
    }
    unpacked->draft = draft;
    if (!folder_list(arena, draft, &left, err))
        return false;
    LIST_EACH (each, &left)
        if (!folder_remove(path_join(arena, draft, *each), err))
            return false;
    return true;
}

static void release(struct unpacked *unpacked)
{
    struct error err;

    if (unpacked->draft && !folder_remove(unpacked->draft, &err))
        message_warning("%s", err.message);
    if (unpacked->draft || unpacked->folder)
        fd_close(&unpacked->lease);
    unpacked->draft = unpacked->folder = NULL;
}

/* False if what is there is in use, or can't be removed. */
static bool vacate(const char *place)
{
    AUTO_CLOSE int lease = -1;
    struct error ignored;

    return lease_take(place, LOCK_EX, &lease) ? folder_remove(place, &ignored) : errno == ENOENT;
}

/* The lease goes with the folder, so the copy is never without one. */
static bool fill(struct unpacked *unpacked, int archive, const char *place, struct error *err)
{
    struct arena *arena = &unpacked->arena;

    if (!archive_unpack(archive, unpacked->draft, err) ||
        !checksum_record(unpacked->draft, place, tree_new(arena), err) ||
        !folder_sync(unpacked->draft, err))
        return false;
    record_stamps(arena, place, stamps_of(arena, unpacked->draft));
    if (flock(unpacked->lease, LOCK_SH | LOCK_NB) < 0 || rename(unpacked->draft, place) < 0)
        return error_system(err, "can't write %s", text_printable(place).s);
    unpacked->draft = NULL;
    unpacked->folder = place;
    return true;
}

/* Leaves `folder` NULL if someone else holds the place. */
static bool try_place(struct unpacked *unpacked, int archive, const char *cache, const char *name,
                      struct error *err)
{
    const char *place = path_join(&unpacked->arena, cache, name);
    int lease = -1;

    if (!take_if_sound(&unpacked->arena, place, &lease)) {
        if (!begin_draft(unpacked, cache, name, err))
            return err->system_errno == EWOULDBLOCK;
        /* Whoever had the draft before may have filled the place. */
        if (!take_if_sound(&unpacked->arena, place, &lease) && vacate(place))
            return fill(unpacked, archive, place, err);
        release(unpacked);
    }
    unpacked->folder = lease < 0 ? NULL : place;
    unpacked->lease = lease;
    return true;
}

bool unpacked_open_shared(int archive, struct unpacked *unpacked, struct error *err)
{
    struct arena *arena = &unpacked->arena;
    const char *cache = NULL;
    struct digest digest;

    if (!digest_fd(archive, &digest, err) ||
        !home_folder(arena, HOME_CACHE, CACHE_OF_ARCHIVES, &cache, err))
        return false;

    const char *hex = arena_text(arena, digest_hex(&digest).s);
    for (unsigned i = 0; i < PLACES_MAX && !unpacked->folder; i++)
        if (!try_place(unpacked, archive, cache, i ? arena_printf(arena, "%s.%u", hex, i) : hex,
                       err))
            return false;
    return unpacked->folder ||
           error_set(err, ERROR_FAILED, "other processes hold all %d places for its copy in %s",
                     PLACES_MAX, text_printable(cache).s);
}

bool unpacked_open_private(int archive, struct unpacked *unpacked, struct error *err)
{
    struct arena *arena = &unpacked->arena;
    const char *folder = scratch_folder(arena, CACHE_OF_ARCHIVES);

    /* Only gc can hold a new draft, if it came upon the folder before the lease was taken. */
    for (unsigned tries = 1; !unpacked->draft; tries++) {
        const char *name =
            arena_printf(arena, "%08x%08x", randombytes_random(), randombytes_random());

        if (!begin_draft(unpacked, folder, name, err) &&
            (err->system_errno != EWOULDBLOCK || tries == PLACES_MAX))
            return false;
    }
    /* Signing replaces an image's folder, so the lease is on the one above it. */
    unpacked->folder = path_join(arena, unpacked->draft, "image");
    return archive_unpack(archive, unpacked->folder, err);
}

bool unpacked_pass_on(const struct unpacked *unpacked, struct error *err)
{
    /* The duplicate has no close-on-exec, and can't take the place of a closed stdin or stdout. */
    return !unpacked->folder || fcntl(unpacked->lease, F_DUPFD, STDERR_FILENO + 1) >= 0 ||
           error_system(err, "can't keep %s", text_printable(unpacked->folder).s);
}

void unpacked_close(struct unpacked *unpacked)
{
    release(unpacked);
    arena_free(&unpacked->arena);
}
