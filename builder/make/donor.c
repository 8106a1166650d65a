/* Judging a donor, and taking its kernel. */
#include "builder/make/donor.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/image/inventory.h"
#include "builder/image/source.h"
#include "builder/kernel/options.h"
#include "builder/ship/operand.h"
#include "builder/ship/pull.h"
#include "builder/store/scratch.h"

void donor_close(struct donor *donor)
{
    fd_close(&donor->fd);
}

static const struct lock_package *kernel_package(const struct lock *lock, const char *name)
{
    const struct lock_set *set = lock_find_set(lock, KERNEL_SET);

    for (size_t i = 0; set && i < set->members.count; i++)
        if (text_equal(set->members.items[i].package->name, name))
            return set->members.items[i].package;
    return NULL;
}

static const char *features_of(const struct build *build)
{
    struct kernel_choice choice;
    struct error ignored;

    return kernel_choose(build->arena, build->kit, build->spec, &choice, &ignored)
               ? strings_join(build->arena, &choice.features, ", ")
               : "";
}

/* Only for the message: the steps' keys have decided. */
static const char *describe_difference(const struct build *ours, const struct build *theirs)
{
    if (!text_equal(features_of(ours), features_of(theirs)))
        return arena_printf(ours->arena, "its features are [%s], and this spec's are [%s]",
                            features_of(theirs), features_of(ours));
    LIST_EACH (member, &lock_find_set(ours->lock, KERNEL_SET)->members) {
        const struct lock_package *own = member->package;
        const struct lock_package *other = kernel_package(theirs->lock, own->name);

        if (!other || !digest_equal(&other->digest, &own->digest))
            return arena_printf(ours->arena, "its lock does not have %s %s", own->name,
                                own->version);
    }
    return "its lock has another kit, format or toolchain";
}

static bool take_kernel(struct arena *arena, const struct image *image, struct donor *donor,
                        struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct inventory inventory;
    struct bytes content;

    if (!inventory_read(arena, &image->layout, &inventory, err) ||
        !layout_read_blob(&scratch, &image->layout, &image->layout.blobs[BLOB_KERNEL], &content,
                          err))
        return false;
    donor->fd = memfd_create("kernel", MFD_CLOEXEC);
    donor->kernel = (struct kernel){
        .path = arena_printf(arena, "/proc/self/fd/%d", donor->fd),
        .release = inventory.kernel.release,
        .patches = inventory.kernel.patches,
        .options = inventory.kernel.options,
        .options_on = inventory.kernel.options_on,
        .source_files = inventory.kernel.source_files,
        .source_lines = inventory.kernel.source_lines,
    };
    return donor->fd >= 0 ? fd_write(donor->fd, content.data, content.size, err)
                          : error_system(err, "can't hold the kernel");
}

static bool consider(struct build *build, const char *path, struct donor *donor, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    AUTO_SOURCE struct image_source source = SOURCE_INIT;
    struct arena *arena = build->arena;
    const struct image *image = &operand.image;
    const struct build theirs = {arena, &source.spec, &source.lock, .kit = &source.kit};
    struct digest our_key, their_key;
    struct policy policy;
    const char *rule = NULL;

    if (!operand_open(arena, path, &operand, err) || !policy_load(arena, &policy, err) ||
        !trust_check(arena, &policy, &image->digest, &image->signatures, &rule, err) ||
        !source_read(arena, &image->layout, &source, err) || !kernel_key(build, &our_key, err) ||
        !kernel_key(&theirs, &their_key, err))
        return false;
    if (!digest_equal(&our_key, &their_key)) {
        message_note("the kernel of %s is not reused: %s", digest_text(&image->digest).s,
                     text_printable(describe_difference(build, &theirs)).s);
        return true;
    }
    if (!take_kernel(arena, image, donor, err))
        return false;
    message_note("reusing the kernel of %s", digest_text(&image->digest).s);
    build->donor = (struct kernel_donor){image->digest, &donor->kernel};
    return true;
}

static bool consider_remote(struct build *build, const char *name, struct donor *donor,
                            struct error *err)
{
    struct registry registry;
    struct image pulled;
    struct error unreported;

    if (!registry_open(build->arena, name, &registry, err))
        return error_set(err, ERROR_MISSING, "there is no such file or folder") ||
               error_help(err, "name an image, or one in a registry as HOST/REPOSITORY:TAG");
    if (build->store->is_offline)
        return error_set(err, ERROR_USAGE, "it is no file here, and this build downloads nothing");

    const char *folder = NULL;
    if (!scratch_make_work(build->arena, path_join(build->arena, build->cache, "donors"), &folder,
                           err))
        return false;

    const char *path = path_join(build->arena, folder, "image");
    bool is_fine = pull_image(&registry, path, &pulled, err) && consider(build, path, donor, err);
    return folder_remove(folder, is_fine ? err : &unreported) && is_fine;
}

bool donor_offer(struct build *build, const char *name, struct donor *donor, struct error *err)
{
    return (file_exists(name) ? consider : consider_remote)(build, name, donor, err) ||
           error_wrap(err, "--reuse %s", text_printable(name).s);
}
