/* What a build starts from: a spec's local files and its lock. */
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/debian/chain.h"
#include "builder/local/local.h"
#include "builder/lock/fetch.h"
#include "builder/lock/resolve.h"
#include "builder/make/build.h"
#include "builder/ship/supply.h"
#include "builder/tree/content.h"
#include "spec/load/load.h"
#include "verify/signer.h"

/* A key is 212 characters, after a comment of a line. Files of other sizes need not be read. */
#define KEY_FILE_SIZE_MIN 212
#define KEY_FILE_SIZE_MAX 400

const char *build_default_output(struct arena *arena, const struct spec *spec)
{
    return path_join(arena, spec->folder, arena_printf(arena, "%s.hutch", spec->name));
}

/* A rebuild sees only the lock's text, so a build must not work from anything more. */
static bool read_back(struct arena *arena, struct lock *lock, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};

    lock_write(lock, &text);
    return lock_parse(arena, buffer_bytes(&text), lock, err);
}

bool checkout_open(struct arena *arena, const struct spec *spec,
                   const struct checkout_options *options, struct checkout *checkout,
                   struct error *err)
{
    enum lock_mode mode = options->is_locked ? LOCK_FROZEN : LOCK_KEEP;
    struct strings never = {0};

    *checkout = (struct checkout){
        .build.arena = arena,
        .build.spec = &checkout->spec,
        .build.lock = &checkout->lock,
        .build.kit = &checkout->kit,
        .build.store = &checkout->store,
        .build.steps = options->steps,
        .spec = *spec,
    };
    *list_push(arena, &never) = spec_lock_path(arena, spec->path);
    if (options->output)
        *list_push(arena, &never) = options->output;
    if (!spec_refuse_leaks(spec, err) || !local_take(arena, spec, &never, &checkout->local, err) ||
        !home_folder(arena, HOME_CACHE, CACHE_OF_BUILDS, &checkout->build.cache, err) ||
        !store_open(arena, &checkout->store, err))
        return false;
    checkout->store.is_offline = options->is_offline;
    checkout->store.variables = options->variables;
    if ((options->sources && !supply_available(options->sources, spec_lock_path(arena, spec->path),
                                               &checkout->store, err)) ||
        !lock_obtain(arena, &checkout->store, spec, &options->steps, mode, &checkout->lock, NULL,
                     err) ||
        !read_back(arena, &checkout->lock, err) ||
        !kit_shipped(arena, &checkout->lock.kit, &checkout->kit, err))
        return false;
    lock_keep_indexes(&checkout->store, &checkout->lock);
    return !options->sources || debian_require_chain(&checkout->store, &checkout->lock, err);
}

bool checkout_check_key(const struct checkout *checkout, const struct secret_key *key,
                        struct error *err)
{
    TREE_EACH (node, checkout->local->top) {
        AUTO_ARENA struct arena scratch = {0};
        struct bytes text;

        if (node->type != NODE_FILE || node->size < KEY_FILE_SIZE_MIN ||
            node->size > KEY_FILE_SIZE_MAX)
            continue;
        if (!content_read(&scratch, node, KEY_FILE_SIZE_MAX, &text, err))
            return false;
        if (signer_is_disclosed(key, text)) {
            error_set(err, ERROR_INVALID,
                      "%s takes in %s, the secret key that is to sign the image, and whoever has "
                      "the image could read it",
                      text_printable(checkout->spec.path).s, text_printable(node->path + 1).s);
            return error_help(err, "move the key away, or name it in `exclude`");
        }
    }
    return true;
}

/* Not lock_obtain(), which would tell the user about a file that is not the user's. */
static bool write_lock(struct arena *arena, const struct spec *spec, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct store store;
    struct lock lock;

    if (!store_open(arena, &store, err) ||
        !lock_resolve(arena, &store, spec, &(struct step_settings){.place = STEPS_ON_HOST}, NULL,
                      &lock, err))
        return false;
    lock_write(&lock, &text);
    return file_write(spec_lock_path(arena, spec->path), buffer_bytes(&text), 0644, DRAFT_REPLACE,
                      err);
}

static bool build_locked(struct arena *arena, const struct spec *spec, bool is_offline,
                         struct checkout *checkout, struct new_image *image_out, struct error *err)
{
    const struct checkout_options options = {
        .is_locked = true, .is_offline = is_offline, .steps.place = STEPS_ON_HOST};

    return checkout_open(arena, spec, &options, checkout, err) &&
           build_image(&checkout->build, checkout->local, false, image_out, err);
}

bool checkout_build_own(struct arena *arena, const struct spec *spec, struct checkout *checkout,
                        struct new_image *image_out, struct error *err)
{
    return build_locked(arena, spec, true, checkout, image_out, &(struct error){0}) ||
           (write_lock(arena, spec, err) &&
            build_locked(arena, spec, false, checkout, image_out, err));
}
