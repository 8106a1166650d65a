/* A toolchain: one of the lock's package sets, as the root that a hermetic step sees. */
#include "builder/hermetic/toolchain.h"

#include "base/folder.h"
#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/dpkg/packages.h"
#include "builder/hermetic/cache.h"
#include "builder/hermetic/sandbox.h"
#include "builder/tree/host.h"

bool toolchain_digest(const struct lock *lock, const char *name, struct digest *digest_out,
                      struct error *err)
{
    struct hasher hasher = hasher_start();
    const struct lock_set *set;

    if (!lock_need_set(lock, name, &set, err))
        return false;
    hasher_add(&hasher, &lock_rules(lock)->toolchain_edition, sizeof(uint64_t));
    LIST_EACH (member, &set->members) {
        hasher_add_text(&hasher, member->package->name);
        hasher_add(&hasher, &member->package->digest, sizeof(struct digest));
    }
    *digest_out = hasher_finish(&hasher);
    return true;
}

bool toolchain_install(struct build *build, const char *name, struct tree *tree, struct error *err)
{
    struct package_files files = {0};
    const struct lock_set *set;

    if (!lock_need_set(build->lock, name, &set, err) ||
        !debian_fetch_packages(build->store, build->lock, set, err))
        return false;
    LIST_EACH (member, &set->members)
        *list_push(tree->arena, &files) =
            package_in_store(tree->arena, build->store, member->package);
    return packages_install(tree, build->cache, &files, err) && sandbox_furnish(tree, err);
}

struct toolchain_unpacking {
    struct build *build;
    const char *name;
};

static bool unpack(void *context, const struct cache_draft *draft, struct error *err)
{
    const struct toolchain_unpacking *job = context;
    AUTO_ARENA struct arena arena = {0};
    struct tree *tree = tree_new(&arena);

    return toolchain_install(job->build, job->name, tree, err) &&
           folder_make_passing(draft->out, 0755, err) &&
           tree_write_folder(tree->top, draft->out, SANDBOX_TIME, err);
}

bool toolchain_folder(struct build *build, const char *name, const char **path_out,
                      struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct toolchain_unpacking job = {build, name};
    struct cache_entry entry;
    struct cache_request request = {
        .folder = path_join(build->arena, build->cache, "toolchains"),
        .name = "toolchain",
        .title = arena_printf(build->arena, "unpacking the toolchain \"%s\"", name),
        .make = unpack,
        .context = &job,
        .sweeper = &build->sweeper,
    };

    if ((*path_out = map_get(&build->toolchains, name)))
        return true;
    if (!toolchain_digest(build->lock, name, &request.key, err))
        return false;
    if (!cache_obtain(&scratch, &request, &entry, err))
        return error_wrap(err, "%s", request.title);
    *path_out = arena_text(build->arena, entry.path);
    map_put(build->arena, &build->toolchains, arena_text(build->arena, name), *path_out);
    return true;
}
