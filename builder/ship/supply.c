/* --sources: a lock's files, from a sources bundle or from a registry. */
#include "builder/ship/supply.h"

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/registry/registry.h"
#include "builder/ship/sources.h"
#include "spec/pins/address.h"

/* A misspelt path must not be taken for a host's name, as out.d/app.tar would. */
static bool is_reference(const char *place)
{
    AUTO_ARENA struct arena arena = {0};
    struct reference reference;
    struct error ignored;

    return !file_exists(place) && !text_ends_with(place, ".tar") &&
           reference_parse(&arena, place, &reference, &ignored) && !folder_exists(reference.host);
}

static bool check_bundle(const char *place, struct error *err)
{
    return file_exists(place) ||
           error_set(err, ERROR_MISSING,
                     "--sources is \"%s\", which is neither a file nor a registry's repository",
                     url_shown(place).s) ||
           error_help(err, "name a bundle from `hutch export --as sources`, or a repository such "
                           "as registry.example.org/team/app");
}

static struct lock_files absent_files(struct arena *arena, const struct lock *lock,
                                      const struct store *store)
{
    struct lock_files all = lock_all_files(arena, lock), absent = {0};

    LIST_EACH (file, &all)
        if (!store_has(store, &file->digest))
            *list_push(arena, &absent) = *file;
    return absent;
}

/* Being offline keeps a store from every place but the one that the user named. */
static struct store opened_for_registry(const struct store *store)
{
    struct store online = *store;

    online.is_offline = false;
    return online;
}

bool supply_all(const char *place, const struct lock *lock, const struct store *store,
                struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock_files files = lock_all_files(&arena, lock);
    struct store online = opened_for_registry(store);
    struct registry registry;

    if (!is_reference(place))
        return check_bundle(place, err) && sources_import(place, &files, store, err);
    if (registry_open(&arena, place, &registry, err) &&
        registry_fetch_blobs(&registry, &online, &files, err))
        return true;
    if (err->kind == ERROR_MISSING)
        error_record_help(err, "`hutch push --sources` stores an image's inputs there");
    return error_wrap(err, "the sources in %s", text_printable(place).s);
}

static bool take_available(const char *place, const struct lock_files *files,
                           const struct store *store, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct store online = opened_for_registry(store);
    struct registry registry;

    if (!is_reference(place))
        return check_bundle(place, err) && sources_import_available(place, files, store, err);
    if (registry_open(&arena, place, &registry, err) &&
        registry_fetch_available(&registry, &online, files, err))
        return true;
    /* Before the first push, many registries refuse to say that a repository is empty. */
    if (store->is_offline || err->kind != ERROR_FAILED || err->system_errno)
        return error_wrap(err, "the sources in %s", text_printable(place).s);
    message_warning("the sources in %s can't be read: %s", text_printable(place).s, err->message);
    return true;
}

bool supply_available(const char *place, const char *lock_path, const struct store *store,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock lock;

    if (!lock_load(&arena, lock_path, &lock, err))
        return err->kind == ERROR_MISSING &&
               error_help(err, "--sources gives the files that a lock names; run `hutch lock`");

    struct lock_files wanted = absent_files(&arena, &lock, store);
    if (!take_available(place, &wanted, store, err))
        return false;
    if (wanted.count > 0)
        message_note("%s had %zu of the %zu files that the store lacked", text_printable(place).s,
                     wanted.count - absent_files(&arena, &lock, store).count, wanted.count);
    return true;
}
