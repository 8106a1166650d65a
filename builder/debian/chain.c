/* The chain of trust from Debian's key to each locked package. */
#include "builder/debian/chain.h"

#include <sys/stat.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/debian/installation.h"
#include "builder/debian/relation.h"
#include "builder/tree/content.h"

/* Without the security suite, a lock could pin versions that Debian has since repaired. */
static bool check_suite_names(const struct lock *lock, struct error *err)
{
    static const char *const names[] = DEBIAN_SUITES;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!lock_find_suite(lock, names[i]))
            return error_set(err, ERROR_UNTRUSTED, "the lock leaves out the suite %s", names[i]);
    return lock->suites.count == COUNT_OF(names) ||
           error_set(err, ERROR_UNTRUSTED, "the lock has a suite that hutch does not use");
}

static bool check_suite(struct arena *arena, const struct store *store,
                        const struct lock_suite *suite, struct error *err)
{
    struct release release;
    struct lock_file index;

    if (!debian_read_release(arena, store, suite, &release, err) ||
        !release_find(&release, RELEASE_INDEX_PATH, &index, err))
        return false;
    if (!digest_equal(&index.digest, &suite->index.digest))
        return error_set(err, ERROR_UNTRUSTED,
                         "Debian never signed the lock's index of %s: it is %s, and the release "
                         "names %s",
                         suite->name, digest_text(&suite->index.digest).s,
                         digest_text(&index.digest).s);
    if (release.date != suite->date)
        return error_set(err, ERROR_UNTRUSTED, "the lock dates %s %s, and Debian dates it %s",
                         suite->name, release_day(suite->date).s, release_day(release.date).s);
    return true;
}

/* A point release moves a package to another suite and path, and leaves the rest as it is. */
static bool is_same_anywhere(const struct lock_package *a, const struct lock_package *b)
{
    return text_equal(a->version, b->version) && text_equal(a->source, b->source) &&
           text_equal(a->source_version, b->source_version) && a->size == b->size &&
           digest_equal(&a->digest, &b->digest);
}

static bool is_same(const struct lock_package *a, const struct lock_package *b)
{
    return is_same_anywhere(a, b) && text_equal(a->suite, b->suite) && text_equal(a->path, b->path);
}

/* A lock holds only the newest versions, so one that Debian had already replaced is refused too. */
static bool check_package(struct arena *arena, const struct debian_index *index,
                          const struct lock_package *locked, struct error *err)
{
    const struct debian_package *row = map_get(&index->newest, locked->name);
    struct lock_package listed;

    if (!row)
        return error_set(err, ERROR_UNTRUSTED,
                         "Debian never signed the package %s: its indexes have no such name",
                         locked->name);
    if (!index_pin(arena, row, &listed, err))
        return false;
    return is_same(locked, &listed) ||
           error_set(err, ERROR_UNTRUSTED,
                     "Debian never signed the package %s as the lock has it (%s from %s, %s): its "
                     "indexes offer %s from %s, %s",
                     locked->name, locked->version, locked->suite, digest_text(&locked->digest).s,
                     listed.version, listed.suite, digest_text(&listed.digest).s);
}

/* The members of one set that have been found to be needed. */
struct chain_reach {
    struct arena *arena;
    const struct debian_index *index;
    const struct lock_set *set;
    struct map seen;
    struct LIST_OF(const struct debian_package *) packages;
};

static void reach_package(struct chain_reach *reach, const struct debian_package *package)
{
    if (package && lock_find_package(reach->set, package->name) &&
        !map_put(reach->arena, &reach->seen, package->name, package))
        *list_push(reach->arena, &reach->packages) = package;
}

static void reach_name(struct chain_reach *reach, const char *name)
{
    const struct debian_providers *providers = map_get(&reach->index->providers, name);

    reach_package(reach, map_get(&reach->index->newest, name));
    for (size_t i = 0; providers && i < providers->count; i++)
        reach_package(reach, providers->items[i].package);
}

static bool check_set(struct arena *arena, const struct debian_index *index,
                      const struct lock_set *set, struct error *err)
{
    struct chain_reach reach = {.arena = arena, .index = index, .set = set};
    struct strings wanted = debian_packages_of_set(arena, set->name, &set->wanted);

    LIST_EACH (name, &wanted)
        reach_name(&reach, *name);
    for (size_t i = 0; i < reach.packages.count; i++) {
        struct clauses depends;
        if (!relation_parse(arena, reach.packages.items[i]->depends, &depends, err))
            return false;
        LIST_EACH (clause, &depends)
            LIST_EACH (relation, &clause->relations)
                reach_name(&reach, relation->name);
    }
    LIST_EACH (member, &set->members)
        if (!map_get(&reach.seen, member->package->name))
            return error_set(err, ERROR_UNTRUSTED,
                             "the lock puts %s in the set \"%s\", where nothing needs it",
                             member->package->name, set->name);
    return true;
}

static bool check_sets(struct arena *arena, const struct debian_index *index,
                       const struct lock *lock, struct error *err)
{
    LIST_EACH (set, &lock->sets)
        if (!check_set(arena, index, set, err))
            return false;
    return true;
}

bool debian_check_packages(const struct debian_index *index, const struct lock *lock,
                           struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    LIST_EACH (package, &lock->packages)
        if (!check_package(&arena, index, *package, err))
            return false;
    return check_sets(&arena, index, lock, err);
}

static bool check_locked(const struct store *store, const struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct debian_index index;

    LIST_EACH (suite, &lock->suites)
        if (!check_suite(&arena, store, suite, err))
            return false;
    return index_load(&arena, store, lock, INDEX_FROM_STORE, &index, err) &&
           debian_check_packages(&index, lock, err);
}

/* The rows of ALL that are LOCK's packages, as an index of their own. */
static bool narrow_index(struct arena *arena, const struct debian_index *all,
                         const struct lock *lock, struct debian_index *narrow, struct error *err)
{
    struct map locked = {0};

    LIST_EACH (package, &lock->packages)
        map_put(arena, &locked, (*package)->name, *package);
    LIST_EACH (row, &all->rows) {
        const struct lock_package *package = map_get(&locked, (*row)->name);
        struct lock_package listed;

        if (package && !index_pin(arena, *row, &listed, err))
            return false;
        if (package && is_same_anywhere(package, &listed)) {
            *list_push(arena, &narrow->rows) = *row;
            map_put(arena, &narrow->newest, package->name, *row);
        }
    }
    return index_finish(arena, narrow, err);
}

/* A package that the current releases lack is ERROR_MISSING, since Debian may have dropped it. */
static bool check_current(const struct store *store, const struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct debian_index all, narrow = {0};
    struct lock current = {0};

    if (!debian_pin_suites(&arena, store, &current, err) ||
        !index_load(&arena, store, &current, INDEX_FROM_STORE, &all, err) ||
        !narrow_index(&arena, &all, lock, &narrow, err))
        return false;
    LIST_EACH (package, &lock->packages)
        if (!map_get(&narrow.newest, (*package)->name))
            return error_set(err, ERROR_MISSING, "its current ones do not list %s %s as %s",
                             (*package)->name, (*package)->version,
                             digest_text(&(*package)->digest).s);
    return check_sets(&arena, &narrow, lock, err);
}

/*
 * Mirrors replace a release (ERROR_INVALID) and drop its index (ERROR_MISSING) long before its
 * packages, which a later release then vouches for.
 */
static bool check_chain(const struct store *store, const struct lock *lock,
                        enum chain_proof *proof_out, struct error *err)
{
    *proof_out = CHAIN_BY_LOCKED_RELEASES;
    if (!check_suite_names(lock, err))
        return false;
    if (debian_fetch_releases(store, lock, err) && debian_fetch_indexes(store, lock, err))
        return check_locked(store, lock, err);
    if (store->is_offline || (err->kind != ERROR_MISSING && err->kind != ERROR_INVALID))
        return error_wrap(err, "Debian's signature on the lock's packages can't be checked");

    struct error locked = *err;
    *proof_out = CHAIN_BY_CURRENT_RELEASES;
    if (check_current(store, lock, err))
        return true;
    if (err->kind == ERROR_UNTRUSTED)
        return false;
    error_set(err, err->kind,
              "Debian's signature on the lock's packages can't be checked: the mirror no longer "
              "serves the releases that the lock pins, and %s\n%s",
              err->message, locked.message);
    return error_help(err, "%s", locked.help);
}

/* An empty file, outside the store: that may come from a cache which others can write. */
static bool locate_proof(struct arena *arena, const struct lock *lock, const char **path_out,
                         struct error *err)
{
    static const char *const judges[] = {"/proc/self/exe", RELEASE_KEYRING};
    AUTO_BUFFER struct buffer key = {0};
    const char *folder = NULL;

    for (size_t i = 0; i < COUNT_OF(judges); i++) {
        struct stat status;
        uint64_t stamp = stat(judges[i], &status) == 0 ? content_stamp(&status) : 0;
        buffer_append(&key, &stamp, sizeof stamp);
    }
    lock_write(lock, &key);
    if (!home_folder(arena, HOME_CACHE, DEBIAN_CACHE, &folder, err))
        return false;

    struct digest digest = digest_of(buffer_bytes(&key));
    *path_out = arena_printf(arena, "%s/proved-%s", folder, digest_hex(&digest).s);
    return true;
}

bool debian_prove_chain(const struct store *store, const struct lock *lock,
                        enum chain_proof *proof_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;

    return locate_proof(&arena, lock, &path, err) && check_chain(store, lock, proof_out, err) &&
           file_write(path, bytes_of_text(""), 0600, DRAFT_REPLACE, err);
}

bool debian_require_chain(const struct store *store, const struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    enum chain_proof proof;
    const char *path = NULL;

    return locate_proof(&arena, lock, &path, err) &&
           (file_exists(path) || debian_prove_chain(store, lock, &proof, err));
}
