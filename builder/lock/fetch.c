/* Making sure that what a lock names is in the store. */
#include "builder/lock/fetch.h"

#include "builder/debian/archive.h"
#include "builder/inputs/pin.h"

bool lock_fetch_set(const struct store *store, const struct lock *lock, const char *name,
                    struct error *err)
{
    const struct lock_set *set = lock_find_set(lock, name);

    if (!set) {
        error_set(err, ERROR_INVALID, "the lock has no set of packages named \"%s\"", name);
        return error_help(err, "run `hutch lock`");
    }
    return debian_fetch_packages(store, lock, set, err);
}

static bool fetch_input(const struct store *store, const struct lock_input *input,
                        const char *spec_folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return input_fetch(&(struct input_job){.arena = &arena, .store = store, .folder = spec_folder},
                       input, err);
}

bool lock_fetch_all(const struct store *store, const struct lock *lock, const char *spec_folder,
                    struct error *err)
{
    if (!debian_fetch_releases(store, lock, err) || !debian_fetch_indexes(store, lock, err) ||
        !debian_fetch_packages(store, lock, NULL, err))
        return false;
    LIST_EACH (input, &lock->inputs)
        if (!fetch_input(store, input, spec_folder, err))
            return false;
    return true;
}
