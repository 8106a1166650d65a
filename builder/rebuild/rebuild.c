/* Rebuilding an image from its own source, to learn whether it follows from it. */
#include "builder/rebuild/rebuild.h"

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/debian/chain.h"
#include "builder/erofs/erofs.h"
#include "builder/lock/resolve.h"
#include "builder/make/build.h"
#include "builder/rebuild/checkout.h"
#include "builder/ship/supply.h"
#include "verify/mismatch.h"

/* The kit does the rebuilding, so an image that brought its own would judge itself. */
static bool check_kit(struct arena *arena, const struct image_source *source, const char *accepted,
                      bool *is_foreign_out, struct error *err)
{
    struct digest_text pinned = digest_text(&source->lock.kit);
    struct digest named;
    struct kit shipped;

    if (accepted && !digest_parse(accepted, &named))
        return error_set(err, ERROR_USAGE, "--kit is \"%s\", and must be a digest: sha256:...",
                         text_printable(accepted).s);
    *is_foreign_out = !kit_shipped(arena, &source->lock.kit, &shipped, err);
    if (!*is_foreign_out || text_equal(accepted, pinned.s))
        return true;
    if (err->kind != ERROR_MISSING)
        return false;
    error_set(err, ERROR_UNTRUSTED,
              "the image was built with a kit (init, kernel configuration and build scripts) "
              "that this hutch does not ship");
    return error_help(err, "use a newer hutch; or review the kit, then pass --kit %s", pinned.s);
}

/* The sources get a store of their own, so that no build takes them for downloads. */
static bool open_sources(struct arena *arena, const char *place, const struct lock *lock,
                         const char *cache, struct store *store_out, struct error *err)
{
    if (!store_open_at(arena, path_join(arena, cache, "sources"), store_out, err))
        return false;
    store_out->is_offline = true;
    return supply_all(place, lock, store_out, err);
}

static bool check_chain(const struct store *store, const struct lock *lock, struct error *err)
{
    enum chain_proof proof;

    if (!debian_prove_chain(store, lock, &proof, err))
        return false;
    message_note("Debian's %s each of the %zu packages",
                 proof == CHAIN_BY_CURRENT_RELEASES ? "current releases cover" : "signature covers",
                 lock->packages.count);
    return true;
}

/*
 * Gives the local files that the source leaves to the root their content. If the root does not
 * hold one as the source says, the image contradicts itself, and *ALTERED_OUT names that file.
 */
static bool take_files_from_root(struct arena *arena, const struct image *image,
                                 struct image_source *source, const char **altered_out,
                                 struct error *err)
{
    struct tree *root = NULL;

    if (source->held_at.count == 0)
        return true;
    if (!erofs_read_root(arena, &image->layout, &root, err)) {
        if (err->kind != ERROR_INVALID)
            return false;
        /* No build writes such a root, so being unreadable must not spare it the verdict. */
        message_note("%s", err->message);
        root = tree_new(arena);
    }
    TREE_EACH (node, source->local->top) {
        const char *path = map_get(&source->held_at, node->path);
        const struct node *held = path ? tree_find(root, path) : NULL;

        if (held && held->type == NODE_FILE && digest_equal(&held->digest, &node->digest)) {
            node->content = held->content;
            node->size = held->size;
        } else if (path) {
            *altered_out = path;
            break;
        }
    }
    return true;
}

/* A step may give other bytes in another place, so the next rebuild runs them all again. */
static bool forget_foreign_results(const struct build *build, struct error *err)
{
    if (build->foreign_results.count > 0 && build->steps.place != STEPS_ON_HOST)
        message_note("the spec's steps ran in a microVM. One that depends on the kernel, or on the "
                     "order of a folder, gives other bytes there; its author can find that with "
                     "`hutch build --steps vm --check`");
    LIST_EACH (path, &build->foreign_results)
        if (!folder_remove(*path, err))
            return false;
    return true;
}

static bool build_and_compare(struct build *build, const struct image *image,
                              const struct tree *local, struct rebuild_result *result,
                              struct error *err)
{
    struct new_image rebuilt;

    if (!build_image(build, local, false, &rebuilt, err)) {
        /* Whatever stopped it, this is no verdict on the image. */
        err->kind = ERROR_FAILED;
        return error_wrap(err, "the rebuild did not finish");
    }
    result->matches = digest_equal(&rebuilt.digest, &image->digest);
    result->steps_reused = build->steps_reused;
    if (build->steps_reused > 0)
        message_note("reused results of earlier rebuilds, from %s", text_printable(build->cache).s);
    if (!mismatch_record(&image->digest, &rebuilt.digest, err))
        return false;
    if (result->matches)
        return true;

    const char *folder = path_join(build->arena, build->cache, "mismatches");
    result->rebuilt_path = path_join(build->arena, folder, digest_hex(&rebuilt.digest).s);
    return folder_make_passing(folder, 0700, err) &&
           image_write(&rebuilt, result->rebuilt_path, NULL, err) &&
           forget_foreign_results(build, err);
}

bool rebuild_image(struct arena *arena, const struct image *image,
                   const struct rebuild_request *request, struct rebuild_result *result,
                   struct error *err)
{
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    struct store store;
    struct build build = {
        .arena = arena,
        .spec = &source.spec,
        .lock = &source.lock,
        .kit = &source.kit,
        .store = &store,
        .is_rebuild = true,
        .steps = request->steps,
    };
    struct spec reviewed;

    *result = (struct rebuild_result){0};
    if (request->is_for_signing && !request->checkout && !request->sources) {
        error_set(err, ERROR_USAGE,
                  "a rebuild from the image's own source proves only that the "
                  "image agrees with itself, which is too little to sign");
        return error_help(err, "add --spec with a checkout that you reviewed, or --sources");
    }
    if (!source_read(arena, &image->layout, &source, err) ||
        !check_kit(arena, &source, request->kit, &build.has_foreign_kit, err) ||
        !home_folder(arena, HOME_CACHE, CACHE_OF_REBUILDS, &build.cache, err))
        return false;
    if (!lock_check_fit(&source.lock, &source.spec, err) ||
        !lock_check_toolchains(&source.lock, &source.kit, &source.spec, err)) {
        err->kind = ERROR_UNTRUSTED;
        return error_wrap(err, "the image's lock is not the lock of its spec");
    }

    struct tree *local = source.local;
    if (request->checkout) {
        build.spec = &reviewed;
        if (!checkout_compare(arena, request->checkout, &source, &reviewed, &local, err))
            return false;
    } else if (!take_files_from_root(arena, image, &source, &result->altered_file, err)) {
        return false;
    }
    /* No image follows from a source whose files are lost, so there is no digest to record. */
    if (result->altered_file)
        return mismatch_record(&image->digest, &(struct digest){0}, err);

    /* Even with a bundle: an open store is what keeps `hutch gc` away from the cache. */
    if (!store_open(arena, &store, err))
        return false;
    store.variables = request->variables;
    /* The lock names the compilers that are about to run, and anyone may have written it. */
    if ((request->sources &&
         !open_sources(arena, request->sources, &source.lock, build.cache, &store, err)) ||
        !check_chain(&store, &source.lock, err))
        return false;
    return build_and_compare(&build, image, local, result, err);
}

bool rebuild_check_checkout(struct arena *arena, const struct image *image, const char *checkout,
                            struct error *err)
{
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    struct tree *local = NULL;
    struct spec spec;
    struct build build = {arena, &spec, &source.lock, &source.kit, .is_rebuild = true};

    return source_read(arena, &image->layout, &source, err) &&
           checkout_compare(arena, checkout, &source, &spec, &local, err) &&
           checkout_compare_image(&build, local, image, err);
}
