/* Pinning Debian's suites as they are now, and fetching what a lock pinned. */
#include "builder/debian/archive.h"

#include <openssl/evp.h>
#include <sodium.h>
#include <time.h>

#include "builder/debian/mirror.h"
#include "builder/fetch/url.h"

static const char *const suite_names[] = DEBIAN_SUITES;

static const char *sha1_hex(struct arena *arena, struct bytes content)
{
    unsigned char sum[SHA_DIGEST_LENGTH] = {0};
    size_t size = 2 * sizeof sum + 1;

    EVP_Digest(content.data, content.size, sum, NULL, EVP_sha1(), NULL);
    return sodium_bin2hex(arena_array(arena, size, 1), size, sum, sizeof sum);
}

/* A mirror that withholds updates can only show old releases, and those expire. */
static bool check_fresh(const struct release *release, struct error *err)
{
    if (!release->valid_until || (uint64_t)time(NULL) <= release->valid_until)
        return true;
    error_set(err, ERROR_UNTRUSTED, "it expired on %s", release_day(release->valid_until).s);
    return error_help(err, "use a mirror that is up to date, and check this machine's clock");
}

/* Gives SUITE its date and its index, from the mirror's release of today. */
static bool read_release(struct mirrors *mirrors, struct lock_suite *suite, struct bytes *text_out,
                         struct error *err)
{
    struct arena *arena = mirrors->apt.arena;
    struct http_request request;
    struct http_response response;
    struct release release;

    if (!mirror_request(mirrors, suite->name, mirror_release_path(arena, suite->name), &request,
                        err))
        return false;
    request.limit = RELEASE_SIZE_MAX;
    if (!http_get(arena, &request, &response, err)) {
        mirror_advise_on_release(mirrors, suite->name, err);
        return error_wrap(err, "reading Debian's mirror");
    }
    if (!release_verify(arena, response.body, suite->name, &release, err) ||
        !check_fresh(&release, err) ||
        !release_find(&release, RELEASE_INDEX_PATH, &suite->index, err))
        return error_wrap(err, "%s", url_shown(request.url).s);
    suite->date = release.date;
    *text_out = response.body;
    return true;
}

static bool pin_suite(struct arena *arena, const struct store *store, struct mirrors *mirrors,
                      struct lock_suite *suite, struct error *err)
{
    struct bytes text;

    if (!read_release(mirrors, suite, &text, err))
        return false;
    suite->index.name = arena_printf(arena, "%s/Packages.xz", suite->name);
    suite->release.name = arena_printf(arena, "%s/InRelease", suite->name);
    suite->release.size = text.size;
    suite->release_sha1 = sha1_hex(arena, text);
    return store_put(store, text, &suite->release.digest, err);
}

bool debian_try_mirrors(struct arena *arena, const char **finding_out, struct error *err)
{
    struct mirrors mirrors = {.apt.arena = arena};
    struct bytes text;

    for (size_t i = 0; i < COUNT_OF(suite_names); i++)
        if (!read_release(&mirrors, &(struct lock_suite){.name = suite_names[i]}, &text, err))
            return false;
    *finding_out =
        arena_printf(arena, "%s and %s have releases that Debian's keyring vouches for",
                     url_shown(mirrors.archives[0].url).s, url_shown(mirrors.archives[1].url).s);
    return true;
}

bool debian_pin_suites(struct arena *arena, const struct store *store, struct lock *lock,
                       struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct mirrors mirrors = {.apt.arena = &scratch};

    if (store->is_offline) {
        error_set(err, ERROR_MISSING, "Debian's packages can't be pinned while hutch is offline");
        return error_help(err, "run `hutch lock` with the network first");
    }
    for (size_t i = 0; i < COUNT_OF(suite_names); i++) {
        struct lock_suite *suite = list_push(arena, &lock->suites);
        suite->name = suite_names[i];
        if (!pin_suite(arena, store, &mirrors, suite, err))
            return false;
    }
    lock->timestamp = lock->suites.items[0].date;
    return debian_fetch_indexes(store, lock, err);
}

static bool download_placed(const struct store *store, struct mirrors *mirrors,
                            struct downloads *downloads, const char *what, struct error *err)
{
    return download_all(store, downloads, what, err) || mirror_advise(mirrors, err);
}

static bool want_listed(const struct store *store, struct mirrors *mirrors,
                        const struct lock_suite *suite, const char *path,
                        const struct lock_file *file, struct downloads *downloads,
                        struct error *err)
{
    struct download *download =
        download_want(mirrors->apt.arena, downloads, store, file->name, &file->digest, file->size);

    return !download || (download_check_online(store, file->name, err) &&
                         mirror_place_listed(mirrors, suite, path, download, err));
}

bool debian_fetch_indexes(const struct store *store, const struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct mirrors mirrors = {.apt.arena = &arena};
    struct downloads downloads = {0};

    LIST_EACH (suite, &lock->suites)
        if (!want_listed(store, &mirrors, suite, RELEASE_INDEX_PATH, &suite->index, &downloads,
                         err))
            return false;
    return download_placed(store, &mirrors, &downloads, "Debian's indexes", err);
}

bool debian_fetch_listed(const struct store *store, const struct lock_suite *suite,
                         const struct lock_file *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct mirrors mirrors = {.apt.arena = &arena};
    struct downloads downloads = {0};

    return want_listed(store, &mirrors, suite, file->name, file, &downloads, err) &&
           download_placed(store, &mirrors, &downloads,
                           arena_printf(&arena, "Debian's %s", file->name), err);
}

bool debian_fetch_releases(const struct store *store, const struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct mirrors mirrors = {.apt.arena = &arena};
    struct downloads downloads = {0};

    LIST_EACH (suite, &lock->suites) {
        const struct lock_file *file = &suite->release;
        struct download *download =
            download_want(&arena, &downloads, store, file->name, &file->digest, file->size);
        if (download && (!download_check_online(store, file->name, err) ||
                         !mirror_place_release(&mirrors, suite, download, err)))
            return false;
    }
    return download_placed(store, &mirrors, &downloads, "Debian's releases", err);
}

bool debian_fetch_packages(const struct store *store, const struct lock *lock,
                           const struct lock_set *set, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct mirrors mirrors = {.apt.arena = &arena};
    struct downloads downloads = {0};

    for (size_t i = 0; i < (set ? set->members.count : lock->packages.count); i++) {
        const struct lock_package *package =
            set ? set->members.items[i].package : lock->packages.items[i];
        const char *name = arena_printf(&arena, "%s %s", package->name, package->version);
        struct download *download =
            download_want(&arena, &downloads, store, name, &package->digest, package->size);
        if (download && (!download_check_online(store, name, err) ||
                         !mirror_place_package(&mirrors, lock_find_suite(lock, package->suite),
                                               package->path, download, err)))
            return false;
    }
    return download_placed(
        store, &mirrors, &downloads,
        arena_printf(&arena, "%zu package%s", downloads.count, downloads.count == 1 ? "" : "s"),
        err);
}

bool debian_read_release(struct arena *arena, const struct store *store,
                         const struct lock_suite *suite, struct release *release_out,
                         struct error *err)
{
    struct bytes text;

    if (!store_read(arena, store, &suite->release.digest, RELEASE_SIZE_MAX, &text, err) ||
        !release_verify(arena, text, suite->name, release_out, err))
        return error_wrap(err, "the release of %s", suite->name);
    return true;
}
